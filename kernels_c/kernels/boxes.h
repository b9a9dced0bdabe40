/* What the detection kernels share. A box is its left, top, right and bottom. `pixel` is 1 where these are pixel
 * numbers, so that the box includes its last row and column, and otherwise 0. */
#ifndef LITE_BOXES_H
#define LITE_BOXES_H

#include "integers.h"

/* Moves a prior by `shift` times its size, and multiplies its size by `growth`. Both hold x, then y. */
INLINE void decode_box(float *box, const float *prior, const float *shift, const float *growth, float pixel) {
    for (int axis = 0; axis < 2; axis++) {
        float size = prior[axis + 2] - prior[axis] + pixel;
        float centre = shift[axis] * size + (prior[axis] + size / 2), half = growth[axis] * size / 2;
        box[axis] = centre - half;
        box[axis + 2] = centre + half - pixel;
    }
}

/* Whether the images' counts cut `rows` rows into parts. */
INLINE int counts_add_up(const void *counts, int64_t itemsize, ptrdiff_t images, int64_t rows) {
    for (ptrdiff_t image = 0; image < images; image++) {
        int64_t count = integer_at(counts, itemsize, image);
        if (count < 0 || count > rows) return 0;
        rows -= count;
    }
    return rows == 0;
}

#endif
