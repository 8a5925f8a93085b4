#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifndef T
#define T float
#endif

typedef float real;
typedef real real4 __attribute__((ext_vector_type(4)));
typedef uint index_t;
typedef struct __attribute__((packed)) { uchar tag; int value; } Tagged;
struct Stats { float mean; int bins[3]; int debug; };

__kernel void add(__global const T *x, T a, __global T *y) { y[get_global_id(0)] = x[get_global_id(0)] + a; }

__kernel void copy(__global const float *x, __global float *y, int N)
{
    int i = get_global_id(0);
    if (i < N) y[i] = x[i];
}

__kernel void copy_backwards(__global const float *from, __global float *y, int n)
{
    for (int i = n - 1; i >= 0; i--) y[i] = from[i];
}

__kernel void typedefs(__global const real4 *x, __global real *y, index_t lane) { y[get_global_id(0)] = x[get_global_id(0)][lane]; }

__kernel void vectors(__global const int3 *x, int3 by, __global int3 *y) { y[get_global_id(0)] = x[get_global_id(0)] * by; }

__kernel void halves(__global const half *x, __global half *y)
{
    vstore_half(2.0f * vload_half(get_global_id(0), x), get_global_id(0), y);
}

__kernel void packed(__global const Tagged *x, __global Tagged *y)
{
    int i = get_global_id(0);
    y[i].tag = x[i].tag;
    y[i].value = ~x[i].value;
}

__kernel void stats(__global struct Stats *out)
{
    out->mean = 0.3334f;
    for (int i = 0; i < 3; i++) out->bins[i] = i;
}

__kernel void bytes(__global const void *x, ulong offset, __global uchar *y)
{
    y[get_global_id(0)] = ((__global const uchar *)x)[offset + get_global_id(0)];
}

__kernel void optional(__global const float *x, __global const float *bias, float scale, uint stride, __global float *y)
{
    int i = get_global_id(0);
    y[i] = scale * x[i * stride] + (bias ? bias[i] : 0.0f);
}

__kernel void ids(__global int *y) { y[get_global_id(0) - get_global_offset(0)] = get_global_id(0); }

__kernel __attribute__((reqd_work_group_size(8, 1, 1))) void required(__global int *y) { y[0 + get_global_id(0)] = get_local_size(0); }

// PoCL has macros for both names.
__kernel void normalize_all(__global float *y, float length) { y[get_global_id(0)] /= length; }

__kernel void every_other(__global uchar *y) { y[2 * get_global_id(0)] = get_global_id(0); }
