// y[i] is the sum of x from starts[i] up to starts[i + 1].
__kernel void segments(__global const int *x, __global const int *starts, __global int *y, int count)
{
    int i = get_global_id(0), sum = 0;
    if (i >= count) return;
    for (int k = starts[i]; k < starts[i + 1]; k++) sum += x[k];
    y[i] = sum;
}
