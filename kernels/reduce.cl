// Each group adds up a strided share of `input`. Launch it again on those sums, with one group.
__kernel void reduce(__global const float *input, __global float *output, __local float *partial, int n)
{
    int l = get_local_id(0);
    float sum = 0.0f;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += input[i];
    partial[l] = sum;
    for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < stride)
            partial[l] += partial[l + stride];
    }
    if (l == 0)
        output[get_group_id(0)] = partial[0];
}
