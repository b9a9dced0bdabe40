/* The epilogue of the integer kernels. With a table row for each name and an entry for each channel:
 *
 *     y = in * SCALE + BIAS + residual * RESIDUAL_SCALE
 *     y = f(y) * FACTOR + SHIFT                              unless the activation is folded into the other rows
 *     out = clamp(y, LOW, HIGH)                              as a float, or rounded to a code
 *
 * Nothing here is fused or approximated, so every instruction set gives the same bits. ops/integer/recode.py
 * makes the table. */
#ifndef LITE_RECODING_H
#define LITE_RECODING_H

#include "../simd/functions.h"
#include "../simd/words.h"
#include "activation.h"

enum { FROM_NOTHING, FROM_FLOATS, FROM_CODES, FROM_SUMS };
enum { SCALE, BIAS, RESIDUAL_SCALE, FACTOR, SHIFT, LOW, HIGH, TABLE_ROWS };
enum { CURVE_NONE, CURVE_GATE, CURVE_LEAKY, CURVE_ROUND };

typedef struct {
    int64_t in_kind, residual_kind, writes_codes;
    int64_t only_saturates; /* LOW is 0, HIGH is 255, and no y can pass 2^31 */
    int64_t table_stride;   /* floats from one row of the table to the next */
    int64_t channel_step;   /* 0 when the start of each row serves for all channels, else 1 */
    lite_real tie;          /* when not 0, f rounds, and takes ties as v_round does */
    lite_activation curve;  /* f, if it is ACT_GATE or ACT_LEAKY. A smooth kind follows the clamp, on floats. */
} lite_recoding;

INLINE int curve_of(const lite_recoding *how) {
    if (how->tie.value != 0) return CURVE_ROUND;
    return how->curve.kind == ACT_GATE ? CURVE_GATE : how->curve.kind == ACT_LEAKY ? CURVE_LEAKY : CURVE_NONE;
}

INLINE vf load_values(int kind, const char *p, int vector, ptrdiff_t count) {
    const float *words = (const float *)p + vector * V_LANES;
    count -= vector * V_LANES;
    if (kind == FROM_FLOATS) return count > 0 ? v_load_some(words, count) : v_zero();
    vi whole = kind == FROM_CODES ? v_widen((const uint8_t *)p + vector * V_LANES) : (vi)v_load(words);
    return __builtin_convertvector(whole, vf);
}

/* From y with its residual to the result before its clamp. `entries` are the channels' own, by row of the table. */
INLINE vf finish(const lite_recoding *how, int curve, vf y, const vf *entries) {
    const lite_activation *f = &how->curve;
    if (curve == CURVE_GATE)
        y *= v_clamp(y * f->slope.value + f->offset.value, v_set(f->low.value), v_set(f->high.value));
    else if (curve == CURVE_LEAKY)
        y = v_select(y < 0.f, y * f->slope.value, y);
    else if (curve == CURVE_ROUND)
        y = v_round(y, how->tie.value);
    if (curve != CURVE_NONE) y = y * entries[FACTOR] + entries[SHIFT];
    return y;
}

/* The entries for one vector of channels, from `first` on. */
INLINE void load_entries(const lite_recoding *how, const float *table, ptrdiff_t first, vf *entries) {
    table += first * how->channel_step;
    UNROLL
    for (int row = 0; row < TABLE_ROWS; row++, table += how->table_stride) entries[row] = v_load(table);
}

#endif
