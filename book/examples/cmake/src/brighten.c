#include "brighten.h"

cl_int brighten(cl_command_queue queue, cl_kernel kernel, cl_mem pixels, cl_uchar amount, cl_uint n)
{
    const size_t local = 64, global = (n + local - 1) / local * local;
    cl_int status = clSetKernelArg(kernel, 0, sizeof(cl_mem), &pixels);
    if (status == CL_SUCCESS)
        status = clSetKernelArg(kernel, 1, sizeof amount, &amount);
    if (status == CL_SUCCESS)
        status = clSetKernelArg(kernel, 2, sizeof n, &n);
    if (status == CL_SUCCESS)
        status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
    return status;
}
