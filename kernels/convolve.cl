// A 3 x 3 convolution. The sampler decides what lies beyond the edge.
__kernel void convolve(__read_only image2d_t source, __write_only image2d_t target,
                       __constant float *weights, sampler_t sampler)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0.0f;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += weights[3 * (dy + 1) + dx + 1] * read_imagef(source, sampler, at + (int2)(dx, dy));
    write_imagef(target, at, sum);
}
