// The time of `churn` is arithmetic, and that of `copy` is memory.

__kernel void churn(uint steps, __global const uint *x, __global uint *y, __global uint *waste)
{
    uint value = x[get_global_id(0)];
    y[get_global_id(0)] = value;
    for (uint step = 0; step < steps; step++)
        value = (value ^ value >> 7) * 3;
    waste[get_global_id(0)] = value;
}

__kernel void copy(__global const uint *x, __global uint *y)
{
    y[get_global_id(0)] = x[get_global_id(0)];
}
