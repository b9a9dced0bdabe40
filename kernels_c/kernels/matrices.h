/* Stacks of matrices with two batch axes, which is enough for (batch, head). */
#ifndef LITE_MATRICES_H
#define LITE_MATRICES_H

#include "kernel.h"

/* Strides count elements. */
typedef struct {
    int64_t outer_stride, inner_stride, row_stride, column_stride;
} lite_matrices;

INLINE float *matrix_row(const lite_task *task, lite_ref ref, const lite_matrices *stack, ptrdiff_t index,
                         ptrdiff_t inner_count, ptrdiff_t row) {
    float *data = lite_address(task, ref);
    if (!data) return NULL;
    return data + index / inner_count * stack->outer_stride + index % inner_count * stack->inner_stride +
           row * stack->row_stride;
}

/* The rows of matrix `index` that lie in a range numbered through the whole stack. */
INLINE lite_range rows_within(lite_range range, ptrdiff_t index, ptrdiff_t rows) {
    return (lite_range){larger(range.begin - index * rows, 0), smaller(range.end - index * rows, rows)};
}

#endif
