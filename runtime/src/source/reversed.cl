// A CPU driver runs work-items in ascending order. With these ids, it runs them in descending order.
// Intel's runtime miscompiles barriers beside an id that comes from a call or a branch, so they have neither.
#define KT_ID KT_FUNCTION __attribute__((always_inline)) size_t
KT_ID kt_group_id(uint axis) { return get_num_groups(axis) - 1 - get_group_id(axis); }
#ifdef KT_WITHIN_GROUPS
// A driver that runs neighbours side by side in a vector hides their races. Each has a way to stop that.
#ifdef cl_intel_vec_len_hint
#define __kernel __kernel __attribute__((intel_vec_len_hint(1)))
#define kernel __kernel
#define KT_OPAQUE
#else
#define KT_OPAQUE volatile
#endif
KT_ID kt_local_id(uint axis) {
    KT_OPAQUE size_t opaque = get_local_size(axis) - 1 - get_local_id(axis);
    size_t id = opaque;
    // The usual build hides them too, so a few neighbours keep their ascending order here.
    return id ^ ((id >> 2) & ((id | 1) < get_local_size(axis)));
}
#else
KT_ID kt_local_id(uint axis) { return get_local_id(axis); }
#endif
KT_ID kt_from_offset(uint axis) { return kt_group_id(axis) * get_local_size(axis) + kt_local_id(axis); }
KT_ID kt_global_id(uint axis) { return get_global_offset(axis) + kt_from_offset(axis); }
KT_ID kt_local_linear_id(void) {
    return (kt_local_id(2) * get_local_size(1) + kt_local_id(1)) * get_local_size(0) + kt_local_id(0);
}
KT_ID kt_global_linear_id(void) {
    return (kt_from_offset(2) * get_global_size(1) + kt_from_offset(1)) * get_global_size(0) + kt_from_offset(0);
}
