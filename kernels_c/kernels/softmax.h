#ifndef LITE_SOFTMAX_H
#define LITE_SOFTMAX_H

#include "kernel.h"

/* Softmax of each of `rows` dense rows; `out` may be `in`. */
#define softmax_rows PER_SET(softmax_rows)
void softmax_rows(const float *in, ptrdiff_t in_stride, float *out, ptrdiff_t out_stride, ptrdiff_t rows,
                  ptrdiff_t length);

#endif
