__kernel void reinterpret(__global const float *x, __global uint *bits, __global uchar4 *bytes)
{
    int i = get_global_id(0);
    bits[i] = as_uint(x[i]);
    bytes[i] = as_uchar4(x[i]);
}

typedef struct { char tag; long value; } Padded;
typedef struct __attribute__((packed)) { char tag; long value; } Packed;

__kernel void sizes_of_types(__global uint8 *sizes)
{
    *sizes = (uint8)(sizeof(char), sizeof(short3), sizeof(float3), sizeof(int8), sizeof(ulong16), sizeof(long),
                     sizeof(Padded), sizeof(Packed));
}

__kernel void views(__global const int *x, __global int *y)
{
    int i = get_global_id(0);
    // A buffer's start is aligned for every vector type.
    int4 four = ((__global const int4 *)x)[i];
    y[i] = four.x + four.y - four.z * four.w;
}

__kernel void divide(__global const float *a, __global const float *b, __global float *quotient)
{
    int i = get_global_id(0);
    quotient[i] = a[i] / b[i];
}
