// The least that the specification promises of the fast built-ins. `--sanitize` puts this first.
#undef mul24
#undef mad24
#define mul24(a, b) (((a) << 8 >> 8) * ((b) << 8 >> 8))
#define mad24(a, b, c) (mul24(a, b) + (c))

// Dropping 12 bits costs under 4096 ULP, which leaves room within the 8192 allowed to half_*.
#define KT_COARSE(n) \
    static inline __attribute__((overloadable, unused)) float##n kt_coarse(float##n x) \
    { return as_float##n(as_uint##n(x) & 0xfffff000u); }
KT_COARSE() KT_COARSE(2) KT_COARSE(3) KT_COARSE(4) KT_COARSE(8) KT_COARSE(16)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
static inline __attribute__((overloadable, unused)) double kt_coarse(double x) { return x; }
#endif
