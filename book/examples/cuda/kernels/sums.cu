// Adds up each 32 elements of x.
__global__ void sums(const int *x, int *y, int n)
{
    __shared__ volatile int partial[32];
    int lane = threadIdx.x, i = blockIdx.x * 32 + lane;
    partial[lane] = i < n ? x[i] : 0;
    for (int gap = 16; gap > 0; gap /= 2) {
        if (lane < gap) partial[lane] += partial[lane + gap];
    }
    if (lane == 0) y[blockIdx.x] = partial[0];
}
