// Subtracts from each element the first of its group.
__kernel void rebase(__global const int *x, __global int *y)
{
    __local int tile[64];
    int i = get_global_id(0), l = get_local_id(0);
    tile[l] = x[i];
    y[i] = tile[l] - tile[0];
}
