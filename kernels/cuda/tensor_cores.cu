// c = a b on the tensor cores, for row-major matrices whose sizes are multiples of 16. One warp computes a tile of c.
#include <mma.h>

using namespace nvcuda::wmma;

template <class T> __global__ void product(const T *a, const T *b, float *c, int n, int k)
{
    fragment<matrix_a, 16, 16, 16, T, row_major> a_tile;
    fragment<matrix_b, 16, 16, 16, T, row_major> b_tile;
    fragment<accumulator, 16, 16, 16, float> sum;
    int row = 16 * blockIdx.y, column = 16 * blockIdx.x;
    fill_fragment(sum, 0);
    for (int i = 0; i < k; i += 16) {
        load_matrix_sync(a_tile, a + row * k + i, k);
        load_matrix_sync(b_tile, b + i * n + column, n);
        mma_sync(sum, a_tile, b_tile, sum);
    }
    store_matrix_sync(c + row * n + column, sum, n, mem_row_major);
}
