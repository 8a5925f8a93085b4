#include "beside.h"
#include <far.h>
#define NAMED_BY_MACRO "computed.h"
#ifdef COMPUTED
#include NAMED_BY_MACRO
#else
#define THIRD 0
#endif
#include "beside.h"

__kernel void includes(__global int *y) { y[0] = first() + SECOND + THIRD; y[1] = __LINE__; }
