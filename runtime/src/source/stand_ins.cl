// What the stand-ins for built-ins are written with. OpenCL C 1.1 has no static functions.
#ifndef KT_FUNCTION
#if defined(__OPENCL_C_VERSION__) && __OPENCL_C_VERSION__ >= 120
#define KT_FUNCTION static __attribute__((overloadable, unused))
#else
#define KT_FUNCTION __attribute__((overloadable))
#endif
#define KT_EACH_WIDTH(F) F() F(2) F(3) F(4) F(8) F(16)
#endif
