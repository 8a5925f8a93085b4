__kernel void layer(int cols, __global const char *packed, __global const float *x,
                    __global float *y)
{
    int row = get_global_id(0);
    float sum = 0;
    for (int col = 0; col < cols; col++)
        sum += packed[row * cols + col] * x[col];
    y[row] = sum / 127;
}
