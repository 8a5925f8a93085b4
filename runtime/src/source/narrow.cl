// A GPU multiplies only the low 24 bits of each operand, and a CPU driver all 32. Each stand-in has
// the overloads of its built-in, so that it converts and accepts the same arguments.
#define KT_NARROW_TYPE(T, U) \
    KT_FUNCTION T kt_mul24(T a, T b) { return as_##T(as_##U(a << 8 >> 8) * as_##U(b << 8 >> 8)); } \
    KT_FUNCTION T kt_mad24(T a, T b, T c) { return as_##T(as_##U(kt_mul24(a, b)) + as_##U(c)); }
#define KT_NARROW(n) KT_NARROW_TYPE(int##n, uint##n) KT_NARROW_TYPE(uint##n, uint##n)
KT_EACH_WIDTH(KT_NARROW)
#undef mul24
#undef mad24
#define mul24 kt_mul24
#define mad24 kt_mad24
