// Sorts as many keys as one group has work-items, which is a power of two.
__kernel void bitonic_sort(__global int *keys, __local int *tile, int n)
{
    int l = get_local_id(0), size = get_local_size(0);
    int key = l < n ? keys[l] : INT_MAX;
    for (int run = 2; run <= size; run *= 2) {
        for (int stride = run / 2; stride > 0; stride /= 2) {
            tile[l] = key;
            barrier(CLK_LOCAL_MEM_FENCE);
            int other = tile[l ^ stride];
            bool keeps_less = !(l & run) == !(l & stride);
            key = keeps_less ? min(key, other) : max(key, other);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    if (l < n)
        keys[l] = key;
}
