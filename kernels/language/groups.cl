__kernel void group_copy(__global const int *x, __global int *y, __local int *tile)
{
    int size = get_local_size(0), first = get_group_id(0) * size;
    event_t copied = async_work_group_copy(tile, x + first, size, 0);
    wait_group_events(1, &copied);
    y[get_global_id(0)] = tile[size - 1 - get_local_id(0)];
}

__kernel void local_memory(__global const int *x, __global int *y, __local int *given)
{
    __local int declared[16];
    int l = get_local_id(0);
    declared[l] = x[get_global_id(0)];
    given[l] = 2 * declared[l];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[get_global_id(0)] = declared[(l + 1) % 16] + given[(l + 2) % 16];
}

// Each work-item reads what its neighbour in the group wrote to global memory.
__kernel void fences(__global const int *x, __global int *staging, __global int *y)
{
    int i = get_global_id(0);
    staging[i] = x[i];
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    barrier(CLK_GLOBAL_MEM_FENCE);
    y[i] = staging[i ^ 1];
}
