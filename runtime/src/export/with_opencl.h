/*
 * The part of main.c that calls OpenCL. Build the two with:
 *
 *     cc main.c -lOpenCL
 *
 * The program is prelude.cl, which holds the test's defines, followed by kernel.cl.
 */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif

#define MOST_DEVICES 64

/* A Memory on the device. */
typedef struct {
    cl_mem whole, handle;
} Allocation;

static cl_context context;
static cl_command_queue queue;
static cl_program program;

static void check(cl_int status, const char *action)
{
    if (status == CL_SUCCESS) return;
    printf("OpenCL error %d: ", (int)status);
    give_up("cannot", action);
}

static cl_device_id choose_device(const char *wanted)
{
    cl_platform_id platforms[MOST_DEVICES];
    cl_device_id devices[MOST_DEVICES];
    cl_uint platform_count = 0;
    int count = 0, chosen = -1;
    check(clGetPlatformIDs(MOST_DEVICES, platforms, &platform_count), "find an OpenCL driver");
    for (cl_uint p = 0; p < platform_count && p < MOST_DEVICES; p++) {
        cl_uint found = 0;
        char platform[1024] = "", name[1024] = "";
        clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform, platform, NULL);
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, (cl_uint)(MOST_DEVICES - count), devices + count, &found);
        for (; found > 0 && count < MOST_DEVICES; found--, count++) {
            clGetDeviceInfo(devices[count], CL_DEVICE_NAME, sizeof name, name, NULL);
            if (offer_device(count, name, platform, wanted) && chosen < 0) chosen = count;
        }
    }
    chosen = settle_on(chosen, count, wanted);
    char chosen_name[1024] = "";
    clGetDeviceInfo(devices[chosen], CL_DEVICE_NAME, sizeof chosen_name, chosen_name, NULL);
    is_oclgrind = contains(chosen_name, "Oclgrind");
    return devices[chosen];
}

static void build(cl_device_id device)
{
    cl_int status = CL_INVALID_VALUE;
    size_t sizes[2];
    const unsigned char *parts[2] = {read_file("prelude.cl", &sizes[0]), read_file(the_case.program, &sizes[1])};
    if (the_case.form == SOURCE) program = clCreateProgramWithSource(context, 2, (const char **)parts, NULL, &status);
    if (the_case.form == BINARY) program = clCreateProgramWithBinary(context, 1, &device, &sizes[1], &parts[1], NULL, &status);
#if CL_TARGET_OPENCL_VERSION >= 210
    if (the_case.form == SPIRV) program = clCreateProgramWithIL(context, parts[1], sizes[1], &status);
#endif
    check(status, "create the program");
    /* Oclgrind cannot run all that the optimiser makes, and the optimiser removes some faults. */
    char *options = allocate(strlen(the_case.options) + sizeof " -cl-opt-disable");
    sprintf(options, "%s%s", the_case.options, is_oclgrind ? " -cl-opt-disable" : "");
    status = clBuildProgram(program, 1, &device, options, NULL, NULL);
    free(options);
    if (status == CL_SUCCESS) return;
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate(size);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    printf("the program does not build:\n%s\n", log);
    exit(1);
}

static void open_device(const char *wanted)
{
    cl_int status;
    cl_device_id device = choose_device(wanted);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    build(device);
}

static cl_mem sub_buffer(cl_mem whole, size_t origin, size_t size)
{
    cl_int status;
    cl_buffer_region region = {ZONE + origin, size ? size : 1};
    cl_mem part = clCreateSubBuffer(whole, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    check(status, "create a sub-buffer");
    return part;
}

static cl_mem create_image(const Memory *memory, unsigned char *pixels, cl_mem_flags access)
{
    cl_int status;
    cl_mem_flags flags = access | CL_MEM_COPY_HOST_PTR;
    cl_image_desc description;
    memset(&description, 0, sizeof description);
    const cl_mem_object_type types[] = {CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D};
    cl_image_format format = {memory->channel_order, memory->channel_type};
    description.image_type = types[memory->image_rank - 1];
    description.image_width = memory->region[0];
    description.image_height = memory->region[1];
    description.image_depth = memory->region[2];
    if (memory->image_rank == 1) {
        description.buffer = clCreateBuffer(context, flags, memory->region[0] * memory->element_size, pixels, &status);
        check(status, "create an image's buffer");
        flags = access;
        pixels = NULL;
    }
    cl_mem image = clCreateImage(context, flags, &format, &description, pixels, &status);
    /* A device that cannot write 3-D images takes an input only as read-only. */
    if (status != CL_SUCCESS && memory->role == INPUT && access != CL_MEM_READ_ONLY && pixels) return create_image(memory, pixels, CL_MEM_READ_ONLY);
    check(status, "create an image");
    return image;
}

static Allocation upload(const Memory *memory, unsigned char *whole)
{
    if (memory->image_rank) return (Allocation){NULL, create_image(memory, whole + ZONE, CL_MEM_READ_WRITE)};
    cl_int status;
    Allocation allocation;
    allocation.whole = clCreateBuffer(context, CL_MEM_READ_WRITE, padded_size(memory), NULL, &status);
    check(status, "create a buffer");
    allocation.handle = is_oclgrind ? allocation.whole : sub_buffer(allocation.whole, 0, memory->count * memory->element_size);
    /* The zones go through the queue, or NVIDIA's driver never shows them to a kernel. */
    check(clEnqueueWriteBuffer(queue, allocation.whole, CL_TRUE, 0, padded_size(memory), whole, 0, NULL, NULL), "write a buffer");
    check(clFinish(queue), "write a buffer");
    return allocation;
}

static void set_argument(cl_kernel kernel, cl_uint index, const Argument *argument, const Allocation *allocations)
{
    cl_int status = CL_SUCCESS;
    cl_mem handle = NULL;
    if (argument->kind == MEMORY) handle = allocations[argument->memory].handle;
    if (argument->kind == VIEW) handle = sub_buffer(allocations[argument->memory].whole, argument->origin, argument->size);
    if (argument->kind == VALUE || argument->kind == LOCAL) {
        status = clSetKernelArg(kernel, index, argument->size, argument->bytes);
    } else if (argument->kind == SAMPLER) {
        const cl_addressing_mode modes[] = {CL_ADDRESS_NONE, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT};
        cl_filter_mode filter = argument->linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST;
        cl_sampler sampler = clCreateSampler(context, (cl_bool)argument->normalized, modes[argument->addressing], filter, &status);
        check(status, "create a sampler");
        status = clSetKernelArg(kernel, index, sizeof sampler, &sampler);
    } else {
        status = clSetKernelArg(kernel, index, sizeof handle, &handle);
    }
    check(status, "set an argument");
}

static void run(const Launch *launch, const Allocation *allocations)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, launch->kernel, &status);
    check(status, "create the kernel");
    for (cl_uint index = 0; index < launch->argument_count; index++)
        set_argument(kernel, index, &launch->arguments[index], allocations);
    if (launch->global[0] * launch->global[1] * launch->global[2] == 0) return;
    const size_t *local = launch->local[0] ? launch->local : NULL;
    fflush(stdout);
    cl_event event;
    check(clEnqueueNDRangeKernel(queue, kernel, launch->rank, launch->offset, launch->global, local, 0, NULL, &event), "launch the kernel");
    status = clWaitForEvents(1, &event);
    clReleaseEvent(event);
    if (status == CL_SUCCESS) return;
    printf("the device aborted the kernel, with OpenCL error %d\nFAILED\n", (int)status);
    exit(1);
}

static void download(const Memory *memory, const Allocation *allocation, unsigned char *whole)
{
    if (memory->image_rank)
        check(clEnqueueReadImage(queue, allocation->handle, CL_TRUE, (size_t[3]){0}, memory->region, 0, 0, whole + ZONE, 0, NULL, NULL), "read an image");
    else
        check(clEnqueueReadBuffer(queue, allocation->whole, CL_TRUE, 0, padded_size(memory), whole, 0, NULL, NULL), "read a buffer");
}

static void release(const Allocation *allocation)
{
    clReleaseMemObject(allocation->handle);
    if (allocation->whole && !is_oclgrind) clReleaseMemObject(allocation->whole);
}
