__kernel void gradient(__read_only image2d_t photo, sampler_t sampler,
                       __write_only image2d_t slope)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 here = read_imagef(photo, sampler, at);
    float4 right = read_imagef(photo, sampler, at + (int2)(1, 0));
    write_imagef(slope, at, right - here);
}
