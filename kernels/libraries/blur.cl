// A 3 x 3 Gaussian blur of a region of an image. The region's edge repeats, so nothing around it is read.
// As in OpenCV, a region is a pointer to the whole image, with a step and an offset in bytes.
__kernel void blur(__global const uchar *src, int src_step, int src_offset,
                   __global uchar *dst, int dst_step, int dst_offset, int rows, int cols)
{
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= cols || y >= rows)
        return;
    int sum = 0;
    for (int dy = -1; dy <= 1; dy++) {
        __global const uchar *line = src + src_offset + clamp(y + dy, 0, rows - 1) * src_step;
        int across = line[max(x - 1, 0)] + 2 * line[x] + line[min(x + 1, cols - 1)];
        sum += dy == 0 ? 2 * across : across;
    }
    dst[dst_offset + y * dst_step + x] = (sum + 8) >> 4;
}
