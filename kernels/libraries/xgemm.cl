#define TILE 4

// The place of an element in a matrix of either order.
int place(int col_major, int row, int col, int offset, int ld)
{
    return offset + (col_major ? col * ld + row : row * ld + col);
}

// c = a b, where a is m x k and b is k x n. As in a BLAS, each may be a part of a larger matrix.
__kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void xgemm(int col_major, int m, int n, int k,
           __global const float *a, int a_offset, int a_ld,
           __global const float *b, int b_offset, int b_ld,
           __global float *c, int c_offset, int c_ld)
{
    __local float a_tile[TILE][TILE];
    __local float b_tile[TILE][TILE];
    int col = get_global_id(0), row = get_global_id(1);
    int x = get_local_id(0), y = get_local_id(1);
    float sum = 0;
    for (int base = 0; base < k; base += TILE) {
        a_tile[y][x] = row < m && base + x < k ? a[place(col_major, row, base + x, a_offset, a_ld)] : 0;
        b_tile[y][x] = col < n && base + y < k ? b[place(col_major, base + y, col, b_offset, b_ld)] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < TILE; i++)
            sum += a_tile[y][i] * b_tile[i][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < m && col < n)
        c[place(col_major, row, col, c_offset, c_ld)] = sum;
}
