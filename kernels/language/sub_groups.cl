// The device chooses the sub-groups, so each work-item also says which one it is in.
__kernel void sub_group_operations(__global const int *x, __global int *sums, __global uint *owners)
{
    int i = get_global_id(0);
    sums[i] = sub_group_reduce_add(x[i]);
    owners[i] = sub_group_reduce_min((uint)i);
}
