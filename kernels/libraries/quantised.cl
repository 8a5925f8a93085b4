// y = w x + bias, where each row of w is blocks of 16 four-bit weights with one scale. `bias` may be null.
// As in a library, the kernel has the parameters of its whole family, and this member needs few of them.
typedef struct {
    float scale;
    uchar nibbles[8];
} block;

__kernel void quantised(__global const block *w, __global const float *x, __global const float *bias, __global float *y,
                        __global const int *experts, int expert_count, __global const float *gate, int rows, int blocks)
{
    int row = get_global_id(0);
    if (row >= rows) return;
    float sum = bias ? bias[row] : 0;
    for (int k = 0; k < 16 * blocks; k++) {
        __global const block *here = w + row * blocks + k / 16;
        sum += here->scale * ((here->nibbles[k % 16 / 2] >> k % 2 * 4 & 15) - 8) * x[k];
    }
    y[row] = sum;
}
