R"(
__kernel void offset(__global int *y) { y[get_global_id(0)] += STEP; }
)"
