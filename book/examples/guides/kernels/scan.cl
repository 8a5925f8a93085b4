__kernel void scan_pass(int reach, __global const int *from, __global int *to)
{
    int i = get_global_id(0);
    to[i] = from[i] + (i >= reach ? from[i - reach] : 0);
}
