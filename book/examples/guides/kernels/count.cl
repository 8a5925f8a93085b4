__kernel void count_odd(int n, __global const uchar *x, __global int *count)
{
    int found = 0;
    for (int i = 0; i < n; i++)
        found += x[i] & 1;
    *count = found;
}
