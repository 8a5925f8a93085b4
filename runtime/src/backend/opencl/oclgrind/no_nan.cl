// OpenCL C 1.1 has no static functions.
#if defined(__OPENCL_C_VERSION__) && __OPENCL_C_VERSION__ >= 120
#define KT_FUNCTION static __attribute__((overloadable, unused))
#else
#define KT_FUNCTION __attribute__((overloadable))
#endif
#define KT_EACH_WIDTH(F) F() F(2) F(3) F(4) F(8) F(16)
// The identity on every type that can be converted, except that it gives zero for NaN.
#define KT_SAME(T) KT_FUNCTION T kt_no_nan(T x) { return x; }
#define KT_ZEROED(T) KT_FUNCTION T kt_no_nan(T x) { return isnan(x) ? (T)0 : x; }
#define KT_NO_NAN(n) \
    KT_SAME(char##n) KT_SAME(short##n) KT_SAME(int##n) KT_SAME(long##n) \
    KT_SAME(uchar##n) KT_SAME(ushort##n) KT_SAME(uint##n) KT_SAME(ulong##n) \
    KT_ZEROED(float##n) KT_ZEROED(double##n)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
KT_EACH_WIDTH(KT_NO_NAN)
