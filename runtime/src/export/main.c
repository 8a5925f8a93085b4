/*
 * One failing case of a kernel test, as a C99 program that needs only OpenCL.
 *
 *     cc main.c -lOpenCL && ./a.out [DEVICE]
 *
 * Run it in this folder. DEVICE is a number from the list that it prints, or a part of a name.
 * It exits with 1 if the kernel is wrong, with 0 if it finds nothing wrong, and with 2 if it cannot run.
 * The program is prelude.cl, which holds the test's defines, followed by kernel.cl.
 */
#define _CRT_SECURE_NO_WARNINGS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_TARGET_OPENCL_VERSION 120
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif
#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One scalar inside an element. Only those that the test compares are listed. */
typedef struct {
    const char *path; /* Such as ".x". */
    size_t offset, size;
    enum { SIGNED, UNSIGNED, FLOAT, FLOAT_BITS } type;
    int is_bfloat; /* Whether a float of two bytes is the upper half of one of four. */
} Field;

/* A buffer or an image. Its files hold raw elements. */
typedef struct {
    const char *name;
    enum { INPUT, SCRATCH, RESULT, UNORDERED_RESULT } role;
    size_t element_size, count;
    /* Without this file, the buffer is filled with one element of `poisons` in each round. */
    const char *initial, *poisons;
    /* A scalar is right from `lowest` to `highest`. Where lowest is the greater, it must be left alone. */
    const char *expected, *lowest, *highest;
    const Field *fields;
    size_t field_count;
    /* How many elements may be wrong, if they are finite and were written. */
    size_t outliers;
    /* If `has_nmse`, the squared errors may sum to this share of the squared expected values. */
    int has_nmse;
    double nmse;
    /* Whether its two fields are a complex number, whose error must lie in a circle. */
    int is_complex;
    /* These are zero for a buffer. */
    cl_mem_object_type image_type;
    cl_image_format format;
    size_t region[3];
} Memory;

typedef struct {
    enum { VALUE, MEMORY, VIEW, LOCAL, SAMPLER, NULL_POINTER } kind;
    const char *bytes; /* Of a value. */
    size_t size;       /* The bytes of a value, a view or local memory. */
    size_t memory;     /* A position in `memories`. */
    size_t origin;     /* The first byte of a view. */
    cl_bool normalized;
    cl_addressing_mode addressing;
    cl_filter_mode filter;
} Argument;

typedef struct {
    const char *kernel;
    cl_uint rank;
    size_t offset[3], global[3], local[3]; /* A local size of zero leaves it to the driver. */
    const Argument *arguments;
    cl_uint argument_count;
} Launch;

typedef struct {
    const char *test, *failure, *device;
    /* What the test checks and this program cannot, if that matters here. */
    const char *limitation;
    enum { SOURCE, BINARY, SPIRV } form;
    const char *program, *options;
    int rounds; /* How many different poisons there are. */
    int varies; /* Whether the result differed between launches, so that it is worth many. */
    const Memory *memories;
    size_t memory_count;
    const Launch *launches;
    size_t launch_count;
} Case;

/* THE CASE */
static const Case the_case = {0};
/* END OF THE CASE */

/* Each buffer lies between two zones of this many known bytes, which show a stray write. */
#define ZONE (is_oclgrind ? 0 : (size_t)1 << 16)
#define ZONE_BYTE 0x41
#define LISTED 10
#define REPEATS 100
#define MOST_DEVICES 64

/* A Memory on the device. */
typedef struct {
    cl_mem whole, handle;
    unsigned char *before;
} Allocation;

static cl_context context;
static cl_command_queue queue;
/* Oclgrind checks whole buffers itself, and is too slow for many rounds. */
static int is_oclgrind;

static void give_up(const char *problem, const char *subject)
{
    printf("%s %s\n", problem, subject);
    exit(2);
}

static void check(cl_int status, const char *action)
{
    if (status == CL_SUCCESS) return;
    printf("OpenCL error %d: ", (int)status);
    give_up("cannot", action);
}

static void *allocate(size_t size)
{
    void *memory = calloc(size + 1, 1);
    if (!memory) give_up("out of", "memory");
    return memory;
}

/* The contents of a file, with a zero byte after them. */
static unsigned char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file) give_up("run this in the exported folder: cannot open", path);
    fseek(file, 0, SEEK_END);
    *size = (size_t)ftell(file);
    rewind(file);
    unsigned char *contents = allocate(*size);
    if (fread(contents, 1, *size, file) != *size) give_up("cannot read", path);
    fclose(file);
    return contents;
}

static unsigned char *read_elements(const Memory *memory, const char *path)
{
    size_t size;
    unsigned char *elements = read_file(path, &size);
    if (size != memory->count * memory->element_size) give_up("this file has the wrong size:", path);
    return elements;
}

/* Whether `part` is in `text`, whatever their capitals. */
static int contains(const char *text, const char *part)
{
    for (;; text++) {
        size_t at = 0;
        while (part[at] && tolower((unsigned char)text[at]) == tolower((unsigned char)part[at])) at++;
        if (!part[at]) return 1;
        if (!*text) return 0;
    }
}

/* Lists the devices, and returns the wanted one, or else the one that the test failed on, or else the first. */
static cl_device_id choose_device(const char *wanted)
{
    cl_platform_id platforms[MOST_DEVICES];
    cl_device_id devices[MOST_DEVICES];
    cl_uint platform_count = 0;
    int count = 0, chosen = -1;
    check(clGetPlatformIDs(MOST_DEVICES, platforms, &platform_count), "find an OpenCL driver");
    for (cl_uint p = 0; p < platform_count && p < MOST_DEVICES; p++) {
        cl_uint found = 0;
        char platform[1024] = "", name[1024] = "", number[16];
        clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof platform, platform, NULL);
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, (cl_uint)(MOST_DEVICES - count), devices + count, &found);
        for (; found > 0 && count < MOST_DEVICES; found--, count++) {
            clGetDeviceInfo(devices[count], CL_DEVICE_NAME, sizeof name, name, NULL);
            printf("device %d: %s (%s)\n", count, name, platform);
            snprintf(number, sizeof number, "%d", count);
            int matches = strstr(name, the_case.device) != NULL;
            if (wanted && strspn(wanted, "0123456789") == strlen(wanted)) matches = strcmp(wanted, number) == 0;
            else if (wanted) matches = contains(name, wanted) || contains(platform, wanted);
            if (matches && chosen < 0) chosen = count;
        }
    }
    if (count == 0 || (wanted && chosen < 0)) give_up("there is no device", wanted ? wanted : "at all");
    if (chosen < 0) chosen = 0;
    printf("using device %d\n", chosen);
    char chosen_name[1024] = "";
    clGetDeviceInfo(devices[chosen], CL_DEVICE_NAME, sizeof chosen_name, chosen_name, NULL);
    is_oclgrind = contains(chosen_name, "Oclgrind");
    return devices[chosen];
}

static cl_program build(cl_device_id device)
{
    cl_int status = CL_INVALID_VALUE;
    cl_program program = NULL;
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
    if (status == CL_SUCCESS) return program;
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate(size);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    printf("the program does not build:\n%s\n", log);
    exit(1);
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
    description.image_type = memory->image_type;
    description.image_width = memory->region[0];
    description.image_height = memory->region[1];
    description.image_depth = memory->region[2];
    if (memory->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
        description.buffer = clCreateBuffer(context, flags, memory->region[0] * memory->element_size, pixels, &status);
        check(status, "create an image's buffer");
        flags = access;
        pixels = NULL;
    }
    cl_mem image = clCreateImage(context, flags, &memory->format, &description, pixels, &status);
    /* A device that cannot write 3-D images takes an input only as read-only. */
    if (status != CL_SUCCESS && memory->role == INPUT && access != CL_MEM_READ_ONLY && pixels) return create_image(memory, pixels, CL_MEM_READ_ONLY);
    check(status, "create an image");
    return image;
}

/* The bytes of a buffer with its zones. OpenCL has no empty buffers. */
static size_t padded_size(const Memory *memory)
{
    size_t size = memory->count * memory->element_size + 2 * ZONE;
    return size ? size : 1;
}

static Allocation create(const Memory *memory, int round)
{
    size_t size = memory->count * memory->element_size;
    Allocation allocation = {NULL, NULL, NULL};
    unsigned char *whole = allocate(size + 2 * ZONE);
    memset(whole, ZONE_BYTE, size + 2 * ZONE);
    allocation.before = memory->initial ? read_elements(memory, memory->initial) : allocate(size);
    for (size_t at = 0; !memory->initial && at < size; at += memory->element_size)
        memcpy(allocation.before + at, memory->poisons + (size_t)round * memory->element_size, memory->element_size);
    memcpy(whole + ZONE, allocation.before, size);
    if (memory->image_type) {
        allocation.handle = create_image(memory, whole + ZONE, CL_MEM_READ_WRITE);
    } else {
        cl_int status;
        allocation.whole = clCreateBuffer(context, CL_MEM_READ_WRITE, padded_size(memory), NULL, &status);
        check(status, "create a buffer");
        allocation.handle = is_oclgrind ? allocation.whole : sub_buffer(allocation.whole, 0, size);
        /* The zones go through the queue, or NVIDIA's driver never shows them to a kernel. */
        check(clEnqueueWriteBuffer(queue, allocation.whole, CL_TRUE, 0, padded_size(memory), whole, 0, NULL, NULL), "write a buffer");
        check(clFinish(queue), "write a buffer");
    }
    free(whole);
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
        cl_sampler sampler = clCreateSampler(context, argument->normalized, argument->addressing, argument->filter, &status);
        check(status, "create a sampler");
        status = clSetKernelArg(kernel, index, sizeof sampler, &sampler);
    } else {
        status = clSetKernelArg(kernel, index, sizeof handle, &handle);
    }
    check(status, "set an argument");
}

static void run(cl_program program, const Launch *launch, const Allocation *allocations)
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

static uint64_t bits_of(const Field *field, const unsigned char *element)
{
    union { uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64; } bits = {0};
    memcpy(&bits, element + field->offset, field->size);
    return field->size == 1 ? bits.u8 : field->size == 2 ? bits.u16 : field->size == 4 ? bits.u32 : bits.u64;
}

static uint64_t sign_of(const Field *field) { return (uint64_t)1 << (8 * field->size - 1); }

/* A number that grows with the scalar's value. */
static uint64_t rank_of(const Field *field, const unsigned char *element)
{
    uint64_t bits = bits_of(field, element), sign = sign_of(field);
    if (field->type == UNSIGNED) return bits;
    return field->type != SIGNED && (bits & sign) ? ~bits & (sign - 1) : bits ^ sign;
}

static int is_nan(const Field *field, const unsigned char *element)
{
    uint64_t infinity = field->size == 2 ? 0x7c00 : field->size == 4 ? 0x7f800000 : (uint64_t)0x7ff << 52;
    return field->type == FLOAT && (bits_of(field, element) & (sign_of(field) - 1)) > infinity;
}

static double value_of(const Field *field, const unsigned char *element)
{
    uint64_t bits = bits_of(field, element), sign = sign_of(field);
    if (field->type == UNSIGNED) return (double)bits;
    if (field->type == SIGNED) return (double)(bits & (sign - 1)) - (double)(bits & sign);
    if (field->size == 8) {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    /* A half's bits, moved into a float, are too small by a factor of 2^112 unless they are not finite. */
    uint32_t single = (uint32_t)(field->size == 4 ? bits : (bits & sign) << 16 | (bits & (sign - 1)) << 13);
    if (field->size == 2 && (bits & 0x7c00) == 0x7c00) single |= 0x7f800000;
    if (field->is_bfloat) single = (uint32_t)bits << 16;
    float value;
    memcpy(&value, &single, sizeof value);
    return field->size == 2 && !field->is_bfloat ? value * 0x1p112 : value;
}

static void print_scalar(const Field *field, const unsigned char *element)
{
    uint64_t bits = bits_of(field, element), sign = sign_of(field);
    if (field->type == UNSIGNED || (field->type == SIGNED && !(bits & sign))) printf("%llu", (unsigned long long)bits);
    else if (field->type == SIGNED) printf("-%llu", (unsigned long long)(~bits & (sign - 1)) + 1);
    else printf(field->size == 8 ? "%.17g" : "%.9g", value_of(field, element));
}

static size_t sorted_size;
static int compare_bytes(const void *a, const void *b) { return memcmp(a, b, sorted_size); }

/* Sorts elements by the bytes of their fields, so that equal collections become equal arrays. */
static void sort(const Memory *memory, unsigned char *elements)
{
    unsigned char *plain = allocate(memory->element_size);
    for (size_t index = 0; index < memory->count; index++) {
        unsigned char *element = elements + index * memory->element_size;
        memset(plain, 0, memory->element_size);
        for (const Field *field = memory->fields; field < memory->fields + memory->field_count; field++) {
            if (is_nan(field, element)) memset(plain + field->offset, 0xff, field->size);
            else if (field->type != FLOAT || bits_of(field, element) != sign_of(field))
                memcpy(plain + field->offset, element + field->offset, field->size);
        }
        memcpy(element, plain, memory->element_size);
    }
    free(plain);
    sorted_size = memory->element_size;
    qsort(elements, memory->count, memory->element_size, compare_bytes);
}

/* The intervals of a complex number's parts make a square, and only the circle inside it passes. */
static int is_outside_circle(const Memory *memory, size_t at, const unsigned char *got, const unsigned char *expected, const unsigned char *highest)
{
    double squares = 0;
    for (const Field *field = memory->fields; field < memory->fields + 2; field++) {
        double centre = value_of(field, expected + at);
        double share = (value_of(field, got + at) - centre) / (value_of(field, highest + at) - centre);
        squares += isfinite(share) ? share * share : 0;
    }
    /* The radius is rounded to the stored type, so an error at the very edge is given the benefit. */
    return squares > 1.01;
}

/* Prints the first wrong scalars of a result, and returns whether it misses its bounds. */
static int misses_bounds(const Memory *memory, const unsigned char *before, unsigned char *got)
{
    unsigned char *expected = read_elements(memory, memory->expected);
    unsigned char *lowest = read_elements(memory, memory->lowest), *highest = read_elements(memory, memory->highest);
    size_t size = memory->count * memory->element_size, wrong = 0, wrong_elements = 0;
    int is_excusable = 1;
    double errors = 0, values = 0;
    const Field *end = memory->fields + memory->field_count;
    for (size_t at = 0; at < size; at += memory->element_size) {
        for (const Field *field = memory->fields; field < end; field++) {
            if (rank_of(field, lowest + at) <= rank_of(field, highest + at)) {
                double value = value_of(field, expected + at), error = value_of(field, got + at) - value;
                errors += isfinite(error) ? error * error : 0;
                values += isfinite(error) ? value * value : 0;
                continue;
            }
            is_excusable &= bits_of(field, got + at) == bits_of(field, before + at);
            memcpy(expected + at + field->offset, before + at + field->offset, field->size);
            memcpy(lowest + at + field->offset, before + at + field->offset, field->size);
            memcpy(highest + at + field->offset, before + at + field->offset, field->size);
        }
    }
    if (memory->role == UNORDERED_RESULT) {
        sort(memory, got);
        sort(memory, expected);
        memcpy(lowest, expected, size);
        memcpy(highest, expected, size);
    }
    for (size_t at = 0; at < size; at += memory->element_size) {
        size_t wrong_before = wrong;
        int is_far = memory->is_complex && is_outside_circle(memory, at, got, expected, highest);
        for (const Field *field = memory->fields; field < end; field++) {
            uint64_t rank = rank_of(field, got + at);
            if (!is_far && rank >= rank_of(field, lowest + at) && rank <= rank_of(field, highest + at)) continue;
            if (is_nan(field, got + at) && is_nan(field, expected + at)) continue;
            int is_poison = !memory->initial && bits_of(field, got + at) == bits_of(field, before + at);
            is_excusable &= !is_poison && (isfinite(value_of(field, got + at)) || !isfinite(value_of(field, expected + at)));
            if (++wrong > LISTED) continue;
            printf("%s[%llu]%s: expected ", memory->name, (unsigned long long)(at / memory->element_size), field->path);
            print_scalar(field, expected + at);
            printf(", got ");
            print_scalar(field, got + at);
            puts(is_poison ? " (the poison that it started with)" : "");
        }
        wrong_elements += wrong > wrong_before;
    }
    if (wrong) printf("wrong places in %s%s: %llu\n", memory->name, memory->role == UNORDERED_RESULT ? ", once sorted" : "", (unsigned long long)wrong);
    if (wrong && memory->outliers) printf("elements that may be outliers: %llu\n", (unsigned long long)memory->outliers);
    int misses_nmse = memory->has_nmse && errors > memory->nmse * values;
    if (misses_nmse) printf("the NMSE of %s is %g, and %g is allowed\n", memory->name, errors / values, memory->nmse);
    free(expected);
    free(lowest);
    free(highest);
    return misses_nmse || !is_excusable || wrong_elements > memory->outliers;
}

/* Reads a Memory back, says what is wrong with it, and returns whether anything is. */
static int is_wrong(const Memory *memory, const Allocation *allocation)
{
    size_t size = memory->count * memory->element_size;
    unsigned char *whole = allocate(size + 2 * ZONE);
    int wrong = 0;
    if (memory->image_type)
        check(clEnqueueReadImage(queue, allocation->handle, CL_TRUE, (size_t[3]){0}, memory->region, 0, 0, whole + ZONE, 0, NULL, NULL), "read an image");
    else
        check(clEnqueueReadBuffer(queue, allocation->whole, CL_TRUE, 0, padded_size(memory), whole, 0, NULL, NULL), "read a buffer");
    for (size_t at = 0; !memory->image_type && !wrong && at < ZONE; at++) {
        wrong = whole[ZONE + size + at] != ZONE_BYTE || whole[ZONE - 1 - at] != ZONE_BYTE;
        long long beyond = (long long)(at / memory->element_size);
        long long index = whole[ZONE + size + at] != ZONE_BYTE ? (long long)memory->count + beyond : -1 - beyond;
        if (wrong) printf("%s has length %llu and was written at index %lld\n", memory->name, (unsigned long long)memory->count, index);
    }
    if (memory->role == INPUT && memcmp(whole + ZONE, allocation->before, size) != 0) {
        printf("the input %s was changed\n", memory->name);
        wrong = 1;
    }
    if (memory->role >= RESULT && misses_bounds(memory, allocation->before, whole + ZONE)) wrong = 1;
    free(whole);
    return wrong;
}

int main(int argc, char **argv)
{
    printf("%s failed with: %s\n", the_case.test, the_case.failure);
    if (the_case.limitation) printf("note: %s\n", the_case.limitation);
    cl_int status;
    cl_device_id device = choose_device(argc > 1 ? argv[1] : NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "create a queue");
    cl_program program = build(device);
    Allocation *allocations = allocate(the_case.memory_count * sizeof *allocations);
    int wrong = 0, varies = the_case.varies && !is_oclgrind;
    /* Outputs start with other contents in each round, which shows a kernel that reads them first. */
    for (int round = 0; round < the_case.rounds * (varies ? REPEATS : 1) && !wrong; round++) {
        for (size_t m = 0; m < the_case.memory_count; m++) allocations[m] = create(&the_case.memories[m], round % the_case.rounds);
        for (size_t l = 0; l < the_case.launch_count; l++) run(program, &the_case.launches[l], allocations);
        for (size_t m = 0; m < the_case.memory_count; m++) {
            wrong |= is_wrong(&the_case.memories[m], &allocations[m]);
            free(allocations[m].before);
            clReleaseMemObject(allocations[m].handle);
            if (allocations[m].whole && !is_oclgrind) clReleaseMemObject(allocations[m].whole);
        }
    }
    free(allocations);
    puts(wrong ? "FAILED" : the_case.limitation ? "nothing that this program checks is wrong" : "passed");
    return wrong;
}
