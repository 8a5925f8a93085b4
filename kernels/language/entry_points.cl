__kernel void twice(__global int *y) { y[get_global_id(0)] *= 2; }

// A kernel can be called like any function.
__kernel void four_times(__global int *y)
{
    twice(y);
    twice(y);
}
