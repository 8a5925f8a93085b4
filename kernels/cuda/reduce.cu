// Adds every element to `*total`. A warp sums with shuffles, a block through shared memory, and the grid with an atomic.
template <class T> __device__ T warp_sum(T value)
{
    for (int gap = warpSize / 2; gap > 0; gap /= 2) value += __shfl_down_sync(0xffffffff, value, gap);
    return value;
}

template <class T, int THREADS> __global__ void reduce(const T *x, T *total, int n)
{
    __shared__ T warp_sums[THREADS / 32];
    T sum = 0;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < n; i += gridDim.x * THREADS) sum += x[i];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    sum = warp_sum(threadIdx.x < THREADS / 32 ? warp_sums[threadIdx.x] : T(0));
    if (threadIdx.x == 0) atomicAdd(total, sum);
}
