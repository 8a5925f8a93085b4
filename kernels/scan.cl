// An inclusive prefix sum in one group of at most TILE work-items.
__kernel void scan(__global const int *x, __global int *y, int n)
{
    __local int tile[TILE];
    int l = get_local_id(0), size = get_local_size(0);
    int carry = 0;
    for (int base = 0; base < n; base += size) {
        int i = base + l;
        int sum = i < n ? x[i] : 0;
        for (int stride = 1; stride < size; stride *= 2) {
            tile[l] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l >= stride)
                sum += tile[l - stride];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        tile[l] = sum;
        if (i < n)
            y[i] = carry + sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        carry += tile[size - 1];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
