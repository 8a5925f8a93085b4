__kernel void smooth(int n, __global const float *x, __global float *y)
{
    int i = get_global_id(0);
    y[i] = 0.25f * (x[max(i - 1, 0)] + x[min(i + 1, n - 1)]) + 0.5f * x[i];
}

__kernel void smooth_serial(int n, __global const float *x, __global float *y)
{
    for (int i = 0; i < n; i++) {
        float left = i == 0 ? x[i] : x[i - 1];
        float right = i == n - 1 ? x[i] : x[i + 1];
        y[i] = (left + 2 * x[i] + right) / 4;
    }
}
