__kernel void window_sum(uint n, __global const int *x, __global int *y)
{
    uint i = get_global_id(0);
    if (i >= n) return;
    uint first = max(i - 1, 0u);
    uint last = min(i + 1, n - 1);
    int sum = 0;
    for (uint k = first; k <= last; k++)
        sum += x[k];
    y[i] = sum;
}
