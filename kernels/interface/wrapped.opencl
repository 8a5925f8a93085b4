R"(
__kernel void wrapped(__global float *y) { y[0] = ON ? SCALE * WORD : 0; }
)"
