// Adds amount to each of the n pixels, and stops at white.
__kernel void brighten(__global uchar *pixels, uchar amount, uint n)
{
    uint i = get_global_id(0);
    if (i < n)
        pixels[i] = add_sat(pixels[i], amount);
}
