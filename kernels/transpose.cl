__kernel void transpose(__global const float *in, __global float *out, int rows, int cols)
{
    int col = get_global_id(0), row = get_global_id(1);
    if (col < cols && row < rows)
        out[col * rows + row] = in[row * cols + col];
}
