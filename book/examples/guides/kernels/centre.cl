__kernel void row_means(int cols, __global const float *x, __global float *means)
{
    int row = get_global_id(0);
    float sum = 0;
    for (int col = 0; col < cols; col++)
        sum += x[row * cols + col];
    means[row] = sum / cols;
}

__kernel void subtract(int cols, __global const float *x, __global const float *amounts,
                       __global float *y)
{
    int col = get_global_id(0), row = get_global_id(1);
    y[row * cols + col] = x[row * cols + col] - amounts[row];
}
