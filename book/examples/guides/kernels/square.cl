__kernel void square(__global const float2 *z, __global float2 *w)
{
    int i = get_global_id(0);
    w[i] = (float2)(z[i].x * z[i].x - z[i].y * z[i].y, 2 * z[i].x * z[i].y);
}
