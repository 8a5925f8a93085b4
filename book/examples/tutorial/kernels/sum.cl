// Adds up x from the far end.
__kernel void sum(__global const float *x, __global float *total, int n)
{
    float so_far = 0.0f;
    for (int i = n - 1; i >= 0; i--)
        so_far += x[i];
    total[0] = so_far;
}
