// Counts bytes by their top four bits, first within each group.
__kernel void histogram(__global const uchar *data, __global uint *bins, int n)
{
    __local uint counts[16];
    int i = get_global_id(0), l = get_local_id(0);
    if (l < 16)
        counts[l] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n)
        atomic_inc(&counts[data[i] >> 4]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 16)
        atomic_add(&bins[l], counts[l]);
}
