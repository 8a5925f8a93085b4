__kernel void clip(int n, short limit, __global short *samples)
{
    int i = get_global_id(0);
    if (i < n) samples[i] = clamp(samples[i], (short)-limit, limit);
}
