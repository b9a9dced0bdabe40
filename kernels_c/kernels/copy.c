/* A strided copy of any rank: transposes, slices, concatenation, broadcasting and changes of layout. */
#include "kernel.h"
/* After kernel.h, since its wide form uses UNROLL. */
#include "../simd/transpose.h"

typedef struct {
    int64_t size, from_stride, to_stride; /* strides count elements */
} copy_axis;

typedef struct {
    lite_ref from, to;
    int64_t element_size;
    int64_t rank; /* at least 2; the last axis is the one along which the destination is densest */
    copy_axis axes[];
} copy_args;

/* A matrix to copy. */
typedef struct {
    ptrdiff_t rows, columns, from_row, from_column, to_row, to_column;
} plane;

#define DEFINE_COPY(name, type)                                                                \
    static void name(type *restrict to, const type *restrict from, plane p) {                  \
        for (ptrdiff_t i = 0; i < p.rows; i++)                                                 \
            for (ptrdiff_t j = 0; j < p.columns; j++)                                          \
                to[i * p.to_row + j * p.to_column] = from[i * p.from_row + j * p.from_column]; \
    }
DEFINE_COPY(copy_8_bits, uint8_t)
DEFINE_COPY(copy_16_bits, uint16_t)
DEFINE_COPY(copy_32_bits, uint32_t)
DEFINE_COPY(copy_64_bits, uint64_t)

/* Two dense columns into one dense matrix, as a channel shuffle has. Returns the rows done. */
static ptrdiff_t interleave(uint32_t *to, const uint32_t *from, plane p) {
    ptrdiff_t i = 0;
    for (; i + 4 <= p.rows; i += 4) {
        quad a = *(const quad *)(from + i), b = *(const quad *)(from + p.from_column + i);
        *(quad *)(to + 2 * i) = zip_low(a, b);
        *(quad *)(to + 2 * i + 4) = zip_high(a, b);
    }
    return i;
}

static void copy_words(uint32_t *to, const uint32_t *from, plane p) {
    if (p.from_row == 1 && p.to_column == 1) {
        if (p.rows >= 4 && p.columns >= 4) {
            transpose(to, p.to_row, from, p.from_column, p.rows, p.columns);
            return;
        }
        if (p.columns == 2 && p.to_row == 2) {
            ptrdiff_t done = interleave(to, from, p);
            to += 2 * done, from += done, p.rows -= done;
        }
    }
    if (p.columns < 8 && p.rows > p.columns) /* keep the long side in the inner loop */
        p = (plane){p.columns, p.rows, p.from_column, p.from_row, p.to_column, p.to_row};
    copy_32_bits(to, from, p);
}

static void copy_plane(char *to, const char *from, plane p, ptrdiff_t element_size) {
    int rows_are_dense = p.from_column == 1 && p.to_column == 1;
    if (rows_are_dense && element_size == 4 && p.columns >= 4 && p.columns <= 256)
        for (ptrdiff_t i = 0; i < p.rows; i++)
            copy_floats((float *)to + i * p.to_row, (const float *)from + i * p.from_row, p.columns);
    else if (rows_are_dense && p.columns >= 16)
        for (ptrdiff_t i = 0; i < p.rows; i++)
            memcpy(to + i * p.to_row * element_size, from + i * p.from_row * element_size, p.columns * element_size);
    else if (element_size == 4)
        copy_words((uint32_t *)to, (const uint32_t *)from, p);
    else if (element_size == 8)
        copy_64_bits((uint64_t *)to, (const uint64_t *)from, p);
    else if (element_size == 2)
        copy_16_bits((uint16_t *)to, (const uint16_t *)from, p);
    else
        copy_8_bits((uint8_t *)to, (const uint8_t *)from, p);
}

/* Copies `count` entries of `axis`, each with all the axes after it. */
static void copy_axes(const copy_args *args, const copy_axis *axis, ptrdiff_t count, char *to, const char *from) {
    const copy_axis *next = axis + 1;
    if (next == args->axes + args->rank - 1) {
        plane p = {count, next->size, axis->from_stride, next->from_stride, axis->to_stride, next->to_stride};
        copy_plane(to, from, p, args->element_size);
        return;
    }
    for (ptrdiff_t i = 0; i < count; i++)
        copy_axes(args, next, next->size, to + i * axis->to_stride * args->element_size,
                  from + i * axis->from_stride * args->element_size);
}

LITE_KERNEL(copy) {
    const copy_axis *outer = args->axes;
    lite_range share = lite_share(task, outer->size, 1);
    char *to = lite_address(task, args->to);
    const char *from = lite_address(task, args->from);
    copy_axes(args, outer, share.end - share.begin, to + share.begin * outer->to_stride * args->element_size,
              from + share.begin * outer->from_stride * args->element_size);
    return 0;
}
