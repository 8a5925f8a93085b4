// Scales pixels about a black level, and clips them. `out` may be `in`.
__kernel void exposure(__global const float4 *in, __global float4 *out, float black, float gain, int n)
{
    int i = get_global_id(0);
    if (i < n) out[i] = clamp((in[i] - black) * gain, 0.0f, 1.0f);
}
