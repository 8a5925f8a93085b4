__kernel void invert(__global const uchar *src, int src_step, int src_offset,
                     __global uchar *dst, int dst_step, int dst_offset)
{
    int x = get_global_id(0), y = get_global_id(1);
    __global const ushort *from = (__global const ushort *)(src + src_offset + y * src_step);
    __global ushort *to = (__global ushort *)(dst + dst_offset + y * dst_step);
    to[x] = 65535 - from[x];
}
