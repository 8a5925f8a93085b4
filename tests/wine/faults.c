/*
 * On Windows, a kernel's fault on a CPU driver is an exception in the worker. Wine's driver is a
 * Linux library, and a fault there is none: on the driver's own threads it ends the process with
 * code 0, and on the caller's it comes back as the call's status. This DLL raises such a status as
 * the exception that it is. run.sh has it forward every other call to Wine's.
 */

#include <windows.h>

typedef int Launch(void *, void *, UINT, void *, void *, void *, UINT, void *, void *);

int clEnqueueNDRangeKernel(void *queue, void *kernel, UINT dimensions, void *offset, void *global,
                           void *local, UINT waits, void *wait_list, void *event) {
    Launch *launch = (Launch *)GetProcAddress(LoadLibraryA("opencl.dll"), "clEnqueueNDRangeKernel");
    int status = launch(queue, kernel, dimensions, offset, global, local, waits, wait_list, event);
    if ((DWORD)status == EXCEPTION_ACCESS_VIOLATION) {
        RaiseException(status, EXCEPTION_NONCONTINUABLE, 0, NULL);
    }
    return status;
}
