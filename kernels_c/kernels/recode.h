/* The epilogue of the integer kernels. With a table row for each name and an entry for each channel:
 *
 *     y = in * SCALE + BIAS + residual * RESIDUAL_SCALE
 *     y = f(y) * FACTOR + SHIFT                              unless the activation is folded into the other rows
 *     out = clamp(y, LOW, HIGH)                              as a float, or rounded to a code
 *
 * Nothing here is fused or approximated, so every instruction set gives the same bits. ops/integer/recode.py
 * makes the table. */
#ifndef LITE_RECODE_H
#define LITE_RECODE_H

#include "../simd/words.h"
#include "activation.h"

enum { FROM_NOTHING, FROM_FLOATS, FROM_CODES, FROM_SUMS };

typedef struct {
    int64_t in_kind, residual_kind, writes_codes;
    int64_t only_saturates; /* LOW is 0, HIGH is 255, and no y can pass 2^31 */
    int64_t table_stride;   /* floats from one row of the table to the next */
    int64_t channel_step;   /* 0 when the start of each row serves for all channels, else 1 */
    lite_real tie;          /* when not 0, f rounds, and takes ties as v_round does */
    lite_activation curve;  /* f, if it is ACT_GATE or ACT_LEAKY. A smooth kind follows the clamp, on floats. */
} lite_recoding;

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
