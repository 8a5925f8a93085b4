/*
 * The part of main.c that calls CUDA. Build the two, and the kernels, with:
 *
 *     nvcc --options-file options.txt main.c launched.cu
 *
 * For another GPU, change `-arch` in options.txt.
 * launched.cu holds the test's defines, and includes kernel.cu. With `-DZONE=0`, `compute-sanitizer ./a.out` checks more.
 */
#include <cuda_runtime_api.h>

/* The kernel of each launch. */
extern const void *const launched_kernels[];

/* A Memory on the device, from the start of its first zone. */
typedef unsigned char *Allocation;

static void check(cudaError_t status, const char *action)
{
    if (status == cudaSuccess) return;
    printf("%s: ", cudaGetErrorString(status));
    give_up("cannot", action);
}

static void open_device(const char *wanted)
{
    int count = 0, chosen = -1;
    check(cudaGetDeviceCount(&count), "find a GPU");
    for (int number = 0; number < count; number++) {
        struct cudaDeviceProp properties;
        check(cudaGetDeviceProperties(&properties, number), "describe a GPU");
        if (offer_device(number, properties.name, "CUDA", wanted) && chosen < 0) chosen = number;
    }
    check(cudaSetDevice(settle_on(chosen, count, wanted)), "open the GPU");
}

static Allocation upload(const Memory *memory, const unsigned char *whole)
{
    void *allocation = NULL;
    check(cudaMalloc(&allocation, padded_size(memory)), "create a buffer");
    check(cudaMemcpy(allocation, whole, padded_size(memory), cudaMemcpyHostToDevice), "write a buffer");
    return allocation;
}

static void run(const Launch *launch, const Allocation *allocations)
{
    if (launch->global[0] * launch->global[1] * launch->global[2] == 0) return;
    void **pointers = allocate(launch->argument_count * sizeof *pointers), **values = allocate(launch->argument_count * sizeof *values);
    for (unsigned index = 0; index < launch->argument_count; index++) {
        const Argument *argument = &launch->arguments[index];
        if (argument->kind == MEMORY || argument->kind == VIEW) pointers[index] = allocations[argument->memory] + ZONE + argument->origin;
        values[index] = argument->kind == VALUE ? (void *)argument->bytes : &pointers[index];
    }
    dim3 block = {launch->local[0], launch->local[1], launch->local[2]};
    dim3 grid = {launch->global[0] / block.x, launch->global[1] / block.y, launch->global[2] / block.z};
    const void *kernel = launched_kernels[launch - the_case.launches];
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)launch->shared), "get so much shared memory");
    check(cudaLaunchKernel(kernel, grid, block, values, launch->shared, NULL), "launch the kernel");
    cudaError_t status = cudaDeviceSynchronize();
    free(pointers);
    free(values);
    if (status == cudaSuccess) return;
    printf("the GPU aborted the kernel: %s\nFAILED\n", cudaGetErrorString(status));
    exit(1);
}

static void download(const Memory *memory, const Allocation *allocation, unsigned char *whole)
{
    check(cudaMemcpy(whole, *allocation, padded_size(memory), cudaMemcpyDeviceToHost), "read a buffer");
}

static void release(const Allocation *allocation) { cudaFree(*allocation); }
