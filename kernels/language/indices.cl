// Each work-item writes its global id, and the same rebuilt from its group and local ids.
__kernel void indices(__global uint4 *ids, __global uint4 *rebuilt)
{
    uint id[3], again[3];
    size_t at = 0;
    for (int d = 2; d >= 0; d--) {
        id[d] = get_global_id(d);
        again[d] = get_group_id(d) * get_local_size(d) + get_local_id(d) + get_global_offset(d);
        at = at * get_global_size(d) + id[d] - get_global_offset(d);
    }
    ids[at] = (uint4)(id[0], id[1], id[2], get_work_dim());
    rebuilt[at] = (uint4)(again[0], again[1], again[2], get_num_groups(0));
}
