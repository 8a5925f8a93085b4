// The least that the specification promises of the fast built-ins. Each stand-in has the overloads
// of its built-in, so that it converts and accepts the same arguments.
#define KT_FLOATS(n) \
    KT_FUNCTION float##n kt_float(float##n x) { return x; } \
    KT_FUNCTION float##n kt_divide(float##n x, float##n y) { return x / y; } \
    KT_FUNCTION float##n kt_powr(float##n x, float##n y) { return powr(x, y); } \
    /* Dropping 12 bits costs under 4096 ULP, which leaves room within the 8192 of half_*. */ \
    KT_FUNCTION float##n kt_coarse(float##n x) { return as_float##n(as_uint##n(x) & 0xfffff000u); }
KT_EACH_WIDTH(KT_FLOATS)
