// y = 3x, four elements at a time.
__kernel void scale(__global const float *x, __global float *y, int n)
{
    int i = 4 * get_global_id(0);
    if (i + 4 <= n)
        vstore4(3.0f * vload4(0, x + i), 0, y + i);
}
