__kernel void prints(__global int *after)
{
    printf("%d %.2f %s\n", 42, 2.5f, "from the kernel");
    after[0] = 1;
}

// A gather that checks its indices, and appends the position of each bad one to `rejected`.
__kernel void checked_gather(__global const int *indices, __global const float *table, int len,
                             __global float *out, __global int *rejected, __global int *count)
{
    int i = get_global_id(0);
    if (indices[i] >= 0 && indices[i] < len)
        out[i] = table[indices[i]];
    else
        rejected[atomic_inc(count)] = i;
}
