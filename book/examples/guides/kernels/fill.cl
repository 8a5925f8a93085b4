// Each work-item sets `work` elements, which lie a whole launch apart.
__kernel void fill(int n, int work, __global int *y)
{
    for (int k = 0; k < work; k++) {
        int i = get_global_id(0) + k * get_global_size(0);
        if (i < n) y[i] = 7;
    }
}
