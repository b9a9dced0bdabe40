/* Applies the integer kernels' epilogue to sums that wait in memory. */
#ifndef LITE_RECODE_H
#define LITE_RECODE_H

#include "recoding.h"

/* Pixels from `x` on in one row of a stage's output. `in` points at the first one's first channel in the range. */
typedef struct {
    ptrdiff_t n, y, x, pixels;
    lite_range channels;
    const void *in;
    ptrdiff_t in_stride;
} recode_run;

#define recode_pixels PER_SET(recode_pixels)
/* Writes to the stage's `out`, and takes the residual from its `other`. It reads sums CODES_AT_ONCE at a time. */
void recode_pixels(const lite_recoding *how, lite_ref table, const lite_stage *stage, const lite_task *task,
                   recode_run run);

/* Fills `pixels` pixels with the codes that stand for zero. It may write CODES_AT_ONCE bytes past the last. */
INLINE void fill_codes(uint8_t *to, ptrdiff_t stride, ptrdiff_t pixels, const uint8_t *zeros, ptrdiff_t channels) {
    for (; pixels > 0; pixels--, to += stride)
        for (ptrdiff_t c = 0; c < channels; c += CODES_AT_ONCE)
            v_store_codes(to + c, v_load_codes(zeros + c), CODES_AT_ONCE);
}

#endif
