/*
 * One failing case of a kernel test, as a C99 program. The header beside this file says how to build it.
 *
 * Run it in this folder, as `./a.out [DEVICE]`. DEVICE is a number from the list that it prints, or a part of a name.
 * It exits with 1 if the kernel is wrong, with 0 if it finds nothing wrong, and with 2 if it cannot run.
 */
#define _CRT_SECURE_NO_WARNINGS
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
    unsigned image_rank, channel_order, channel_type;
    size_t region[3];
} Memory;

typedef struct {
    enum { VALUE, MEMORY, VIEW, LOCAL, SAMPLER, NULL_POINTER } kind;
    const char *bytes; /* Of a value. */
    size_t size;       /* The bytes of a value, a view or local memory. */
    size_t memory;     /* A position in `memories`. */
    size_t origin;     /* The first byte of a view. */
    int normalized, linear;
    enum { NONE, CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT } addressing;
} Argument;

typedef struct {
    const char *kernel;
    unsigned rank;
    size_t offset[3], global[3], local[3]; /* A local size of zero leaves it to the driver. */
    size_t shared;                         /* The bytes of dynamic shared memory. */
    const Argument *arguments;
    unsigned argument_count;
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

/* Each buffer lies between two zones of this many known bytes, which show a stray write. `-DZONE=0` leaves that to a sanitizer. */
#ifndef ZONE
#define ZONE (is_oclgrind ? 0 : (size_t)1 << 16)
#endif
#define ZONE_BYTE 0x41
#define LISTED 10
#define REPEATS 100

/* Oclgrind checks whole buffers itself, and is too slow for many rounds. */
static int is_oclgrind;

static void give_up(const char *problem, const char *subject)
{
    printf("%s %s\n", problem, subject);
    exit(2);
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

/* Lists a device, and returns whether it is the wanted one, or else the one that the test failed on. */
static int offer_device(int number, const char *name, const char *platform, const char *wanted)
{
    printf("device %d: %s (%s)\n", number, name, platform);
    if (!wanted) return strstr(name, the_case.device) != NULL;
    if (strspn(wanted, "0123456789") == strlen(wanted)) return atoi(wanted) == number;
    return contains(name, wanted) || contains(platform, wanted);
}

/* Settles on the first device that was wanted, or else on the first of all. */
static int settle_on(int chosen, int count, const char *wanted)
{
    if (count == 0 || (wanted && chosen < 0)) give_up("there is no device", wanted ? wanted : "at all");
    if (chosen < 0) chosen = 0;
    printf("using device %d\n", chosen);
    return chosen;
}

/* The bytes of a buffer with its zones. OpenCL has no empty buffers. */
static size_t padded_size(const Memory *memory)
{
    size_t size = memory->count * memory->element_size + 2 * ZONE;
    return size ? size : 1;
}

/* Each of these defines Allocation, open_device, upload, run, download and release. */
#ifdef __NVCC__
#include "with_cuda.h"
#else
#include "with_opencl.h"
#endif

/* What a Memory holds at the start of a round. */
static unsigned char *initial_contents(const Memory *memory, int round)
{
    if (memory->initial) return read_elements(memory, memory->initial);
    unsigned char *contents = allocate(memory->count * memory->element_size);
    for (size_t index = 0; index < memory->count; index++)
        memcpy(contents + index * memory->element_size, memory->poisons + (size_t)round * memory->element_size, memory->element_size);
    return contents;
}

static Allocation create(const Memory *memory, int round)
{
    unsigned char *whole = allocate(padded_size(memory)), *contents = initial_contents(memory, round);
    memset(whole, ZONE_BYTE, padded_size(memory));
    memcpy(whole + ZONE, contents, memory->count * memory->element_size);
    Allocation allocation = upload(memory, whole);
    free(contents);
    free(whole);
    return allocation;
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
    uint64_t infinity = field->is_bfloat ? 0x7f80 : field->size == 2 ? 0x7c00 : field->size == 4 ? 0x7f800000 : (uint64_t)0x7ff << 52;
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
static int is_wrong(const Memory *memory, const Allocation *allocation, int round)
{
    size_t size = memory->count * memory->element_size;
    unsigned char *whole = allocate(padded_size(memory)), *before = initial_contents(memory, round);
    int wrong = 0;
    download(memory, allocation, whole);
    for (size_t at = 0; !memory->image_rank && !wrong && at < ZONE; at++) {
        wrong = whole[ZONE + size + at] != ZONE_BYTE || whole[ZONE - 1 - at] != ZONE_BYTE;
        long long beyond = (long long)(at / memory->element_size);
        long long index = whole[ZONE + size + at] != ZONE_BYTE ? (long long)memory->count + beyond : -1 - beyond;
        if (wrong) printf("%s has length %llu and was written at index %lld\n", memory->name, (unsigned long long)memory->count, index);
    }
    if (memory->role == INPUT && memcmp(whole + ZONE, before, size) != 0) {
        printf("the input %s was changed\n", memory->name);
        wrong = 1;
    }
    if (memory->role >= RESULT && misses_bounds(memory, before, whole + ZONE)) wrong = 1;
    free(before);
    free(whole);
    return wrong;
}

int main(int argc, char **argv)
{
    printf("%s failed with: %s\n", the_case.test, the_case.failure);
    if (the_case.limitation) printf("note: %s\n", the_case.limitation);
    open_device(argc > 1 ? argv[1] : NULL);
    Allocation *allocations = allocate(the_case.memory_count * sizeof *allocations);
    int wrong = 0, varies = the_case.varies && !is_oclgrind;
    /* Outputs start with other contents in each round, which shows a kernel that reads them first. */
    for (int round = 0; round < the_case.rounds * (varies ? REPEATS : 1) && !wrong; round++) {
        for (size_t m = 0; m < the_case.memory_count; m++) allocations[m] = create(&the_case.memories[m], round % the_case.rounds);
        for (size_t l = 0; l < the_case.launch_count; l++) run(&the_case.launches[l], allocations);
        for (size_t m = 0; m < the_case.memory_count; m++) {
            wrong |= is_wrong(&the_case.memories[m], &allocations[m], round % the_case.rounds);
            release(&allocations[m]);
        }
    }
    free(allocations);
    puts(wrong ? "FAILED" : the_case.limitation ? "nothing that this program checks is wrong" : "passed");
    return wrong;
}
