__kernel void scatter(__global const uint *places, __global const float *x,
                      __global float *y)
{
    size_t i = get_global_id(0);
    y[places[i]] = x[i];
}
