// Adds one to counts[x[i]] for each of the n elements of x.
__kernel void count(__global const uchar *x, __global uint *counts, uint n)
{
    uint i = get_global_id(0);
    if (i < n)
        atomic_inc(&counts[x[i]]);
}
