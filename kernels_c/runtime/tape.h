/* The tape's layout, and what the player hands to a kernel. lite/runtime/tape.py writes this format.
 *
 * A tape is an array of 64-bit words: a header, a table of buffers, then the steps. Every field of a kernel's
 * arguments is one word wide, so a tape reads the same on 32-bit and 64-bit machines. */
#ifndef LITE_TAPE_H
#define LITE_TAPE_H

#include "../lite.h"

#define INLINE static inline __attribute__((always_inline))

/* A buffer's index above bit 40, and a byte offset below it. Negative for an absent operand.
 * With its LITE_WEIGHT_BIT set, the index is that of a constant instead: weights are numbered once for all tapes. */
typedef int64_t lite_ref;
enum { LITE_OFFSET_BITS = 40, LITE_WEIGHT_BIT = 22 };

typedef struct {
    float value;
    int32_t unused;
} lite_real;

enum { LITE_IN_ARENA, LITE_IN_SCRATCH, LITE_IN_CONSTANT, LITE_IN_EXTERNAL };

typedef struct {
    int64_t place;
    int64_t position; /* a byte offset in the arena or scratch; an index among the constants or externals */
} lite_buffer;

typedef struct {
    int64_t step_count, buffer_count;
    lite_buffer buffers[];
} lite_tape;

/* How threads share a step. */
enum { LITE_SPLIT_NONE, LITE_SPLIT_PARTS, LITE_SPLIT_ROWS };

typedef struct {
    int64_t kernel;
    int64_t words;  /* the length of this step, header included */
    int64_t split;  /* the first step of a chain speaks for all of it */
    int64_t stages; /* 0 for a plain kernel; for a stage, how many steps from this one on form its chain */
    int64_t args[];
} lite_step;

/* One thread's share of a step. */
typedef struct {
    const lite_buffer *buffers;
    void *const *constants;
    void *const *externals;
    char *arena;
    char *scratch; /* a kernel's own workspace starts here */
    int part, parts;
    ptrdiff_t first_row, end_row; /* for stages: output rows, numbered through the whole batch */
} lite_task;

/* Returns 0, or 1 when the data is at fault. */
typedef int lite_kernel(const void *args, const lite_task *task);

struct lite_kernel_set {
    const char *name;
    lite_kernel *const *kernels;
};

INLINE void *lite_address(const lite_task *task, lite_ref ref) {
    if (ref < 0) return NULL;
    ptrdiff_t index = ref >> LITE_OFFSET_BITS, offset = ref & (((int64_t)1 << LITE_OFFSET_BITS) - 1);
    if (index >> LITE_WEIGHT_BIT) return (char *)task->constants[index - (1 << LITE_WEIGHT_BIT)] + offset;
    const lite_buffer *buffer = &task->buffers[index];
    switch (buffer->place) {
    case LITE_IN_ARENA:
        return task->arena + buffer->position + offset;
    case LITE_IN_SCRATCH:
        return task->scratch + buffer->position + offset;
    case LITE_IN_CONSTANT:
        return (char *)task->constants[buffer->position] + offset;
    default:
        return (char *)task->externals[buffer->position] + offset;
    }
}

INLINE ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
INLINE ptrdiff_t larger(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
INLINE ptrdiff_t divide_up(ptrdiff_t a, ptrdiff_t b) { return (a + b - 1) / b; }
INLINE ptrdiff_t round_up(ptrdiff_t a, ptrdiff_t b) { return divide_up(a, b) * b; }

typedef struct {
    ptrdiff_t begin, end;
} lite_range;

/* This task's share of `total` items, cut at multiples of `unit`. */
INLINE lite_range lite_share(const lite_task *task, ptrdiff_t total, ptrdiff_t unit) {
    if (task->parts == 1) return (lite_range){0, total};
    int64_t units = divide_up(total, unit);
    return (lite_range){smaller(units * task->part / task->parts * unit, total),
                        smaller(units * (task->part + 1) / task->parts * unit, total)};
}

#endif
