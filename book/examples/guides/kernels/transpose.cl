__kernel void naive(int n, __global const float *x, __global float *y)
{
    int col = get_global_id(0), row = get_global_id(1);
    y[col * n + row] = x[row * n + col];
}

// Each work-item moves a square of TILE by TILE elements.
__kernel void transpose(int n, __global const float *x, __global float *y)
{
    int left = TILE * get_global_id(0), top = TILE * get_global_id(1);
    for (int col = left; col < min(left + TILE, n); col++)
        for (int row = top; row < min(top + TILE, n); row++)
            y[col * n + row] = x[row * n + col];
}
