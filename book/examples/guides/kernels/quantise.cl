__kernel void quantise(float scale, __global const float *x, __global uchar *y)
{
    size_t i = get_global_id(0);
    y[i] = convert_uchar_sat_rte(x[i] * scale);
}
