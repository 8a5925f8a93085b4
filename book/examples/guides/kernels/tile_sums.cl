__kernel void tile_sums(int n, __global const REAL *x, __global REAL *sums,
                        __local REAL *partial)
{
    int i = get_global_id(0), lane = get_local_id(0);
    partial[lane] = i < n ? x[i] : 0;
    for (int reach = TILE / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < reach) partial[lane] += partial[lane + reach];
    }
    if (lane == 0) sums[get_group_id(0)] = partial[0];
}
