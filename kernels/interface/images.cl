__kernel void from_line(__read_only image1d_buffer_t x, __global float4 *y) { y[get_global_id(0)] = read_imagef(x, (int)get_global_id(0)); }

__kernel void from_volume(__read_only image3d_t x, __global uint *y)
{
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    y[(at.z * get_global_size(1) + at.y) * get_global_size(0) + at.x] = read_imageui(x, at).w;
}

__kernel void invert(__read_only image2d_t x, __write_only image2d_t y)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(y, at, 1.0f - read_imagef(x, at));
}

__kernel void sample(__read_only image2d_t x, sampler_t how, __global float4 *y) { y[0] = read_imagef(x, how, (float2)(0.5f, 0.5f)); }
