__kernel void softmax(int cols, __global const float *x, __global float *y)
{
    int start = get_global_id(0) * cols, end = start + cols;
    float largest = -INFINITY, sum = 0;
    for (int i = start; i < end; i++) largest = fmax(largest, x[i]);
    for (int i = start; i < end; i++) sum += exp(x[i] - largest);
    for (int i = start; i < end; i++) y[i] = exp(x[i] - largest) / sum;
}
