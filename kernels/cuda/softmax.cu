// The softmax of each row, stored in half and computed in float. One warp takes a row, which it keeps in shared memory.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

__global__ void softmax(const __half *x, __half *y, int columns)
{
    extern __shared__ float row[];
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    size_t start = (size_t)blockIdx.x * columns;
    float top = -INFINITY, sum = 0;
    for (int i = warp.thread_rank(); i < columns; i += 32) top = fmaxf(top, row[i] = __half2float(x[start + i]));
    top = cg::reduce(warp, top, cg::greater<float>());
    for (int i = warp.thread_rank(); i < columns; i += 32) sum += row[i] = expf(row[i] - top);
    sum = cg::reduce(warp, sum, cg::plus<float>());
    for (int i = warp.thread_rank(); i < columns; i += 32) y[start + i] = __float2half(row[i] / sum);
}
