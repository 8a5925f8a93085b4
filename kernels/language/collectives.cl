__kernel void group_operations(__global const int *x, __global int *sums, __global int *scans, __global int *firsts)
{
    int i = get_global_id(0);
    sums[i] = work_group_reduce_add(x[i]);
    scans[i] = work_group_scan_inclusive_add(x[i]);
    firsts[i] = work_group_broadcast(x[i], 0);
}
