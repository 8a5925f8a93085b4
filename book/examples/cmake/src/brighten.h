#ifndef BRIGHTEN_H
#define BRIGHTEN_H

#include <CL/cl.h>

/* Launches `kernel`, which was built from brighten.cl, over n pixels. */
cl_int brighten(cl_command_queue queue, cl_kernel kernel, cl_mem pixels, cl_uchar amount, cl_uint n);

#endif
