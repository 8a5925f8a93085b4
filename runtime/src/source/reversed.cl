// A CPU driver runs work-items in ascending order. With these ids, it runs them in descending order.
KT_FUNCTION size_t kt_group_id(uint axis) { return get_num_groups(axis) - 1 - get_group_id(axis); }
#ifdef KT_WITHIN_GROUPS
KT_FUNCTION size_t kt_local_id(uint axis) {
    // A driver that runs neighbours side by side in a vector hides their races, and this stops PoCL.
    volatile size_t id = get_local_size(axis) - 1 - get_local_id(axis);
    // The usual build hides them too, so a few neighbours keep their ascending order here.
    return (id & 4) && (id | 1) < get_local_size(axis) ? id ^ 1 : id;
}
#ifdef cl_intel_vec_len_hint
// This stops Intel's runtime.
#define __kernel __kernel __attribute__((intel_vec_len_hint(1)))
#define kernel __kernel
#endif
#else
KT_FUNCTION size_t kt_local_id(uint axis) { return get_local_id(axis); }
#endif
KT_FUNCTION size_t kt_from_offset(uint axis) { return kt_group_id(axis) * get_local_size(axis) + kt_local_id(axis); }
KT_FUNCTION size_t kt_global_id(uint axis) { return get_global_offset(axis) + kt_from_offset(axis); }
KT_FUNCTION size_t kt_local_linear_id(void) {
    return (kt_local_id(2) * get_local_size(1) + kt_local_id(1)) * get_local_size(0) + kt_local_id(0);
}
KT_FUNCTION size_t kt_global_linear_id(void) {
    return (kt_from_offset(2) * get_global_size(1) + kt_from_offset(1)) * get_global_size(0) + kt_from_offset(0);
}
