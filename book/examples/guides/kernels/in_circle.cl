__kernel void in_circle(__global const float2 *points, __global uchar *inside)
{
    size_t i = get_global_id(0);
    inside[i] = fast_length(points[i]) < 0.9f;
}
