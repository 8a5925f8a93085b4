// Marks each of the n pixels that is at least as bright as level.
__kernel void threshold(__global const uchar *pixels, __global uchar *marks, uchar level, uint n)
{
    uint i = get_global_id(0);
    if (i < n)
        marks[i] = pixels[i] >= level;
}
