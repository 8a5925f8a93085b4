// One work-item per row. Subtracting the row's maximum keeps exp from overflowing.
__kernel void softmax(__global const float *x, __global float *y, int rows, int cols)
{
    int row = get_global_id(0);
    if (row >= rows)
        return;
    x += row * cols;
    y += row * cols;
    float top = -INFINITY, sum = 0.0f;
    for (int i = 0; i < cols; i++)
        top = fmax(top, x[i]);
    for (int i = 0; i < cols; i++)
        sum += exp(x[i] - top);
    for (int i = 0; i < cols; i++)
        y[i] = exp(x[i] - top) / sum;
}
