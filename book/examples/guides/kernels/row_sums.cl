__kernel void row_sums(int cols, __global const int *a, int a_offset, int a_pitch,
                       __global int *y, int y_step)
{
    int row = get_global_id(0);
    int sum = 0;
    for (int col = 0; col < cols; col++)
        sum += a[a_offset + row * a_pitch + col];
    y[row * y_step] = sum;
}
