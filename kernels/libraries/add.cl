// dst = src0 + src1, where src1 repeats along each axis on which it is shorter. A work-group takes one row.
// As in ggml, axis 0 is the innermost, `ne` counts elements, and `nb` and the offsets count bytes.
__kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void add(__global const char *src0, ulong offset0, ulong nb00, ulong nb01, ulong nb02, ulong nb03,
         __global const char *src1, ulong offset1, ulong nb10, ulong nb11, ulong nb12, ulong nb13,
         __global char *dst, ulong offset, ulong nb0, ulong nb1, ulong nb2, ulong nb3,
         int ne0, int ne10, int ne11, int ne12, int ne13)
{
    int i1 = get_group_id(0), i2 = get_group_id(1), i3 = get_group_id(2);
    src0 += offset0 + i3 * nb03 + i2 * nb02 + i1 * nb01;
    src1 += offset1 + i3 % ne13 * nb13 + i2 % ne12 * nb12 + i1 % ne11 * nb11;
    dst += offset + i3 * nb3 + i2 * nb2 + i1 * nb1;
    for (int i0 = get_local_id(0); i0 < ne0; i0 += get_local_size(0)) {
        float left = *(__global const float *)(src0 + i0 * nb00);
        float right = *(__global const float *)(src1 + i0 % ne10 * nb10);
        *(__global float *)(dst + i0 * nb0) = left + right;
    }
}
