/* The last part of an epilogue: out = scale * f(x) + shift. ops/epilogue.py describes it to C. */
#ifndef LITE_ACTIVATION_H
#define LITE_ACTIVATION_H

#include "kernel.h"

enum {
    /* Cheap enough to apply in registers. Python folds their scale and shift into the other fields. */
    ACT_NONE,
    ACT_FLOOR, /* max(x, low): relu */
    ACT_CLAMP, /* clamp(x, low, high) */
    ACT_GATE,  /* x * clamp(slope * x + offset, low, high) + shift: hard swish */
    /* Applied in a second pass, while the block is still in the cache. */
    ACT_RAMP,  /* clamp(slope * x + offset, low, high) */
    ACT_LEAKY, /* x, or slope * x below zero */
    ACT_SIGMOID,
    ACT_SWISH, /* x * sigmoid(slope * x) */
    ACT_TANH,
    ACT_GELU,
    ACT_GELU_TANH,
    ACT_ERF,
    ACT_EXP,
    ACT_SQRT,
    ACT_ABS,
    ACT_SQUARE,
    ACT_ELU,      /* x, or offset * (exp(slope * x) - 1) below zero */
    ACT_SOFTPLUS, /* of slope * x, and the identity above high */
    ACT_MISH,     /* x * tanh(softplus(x)), with that threshold too */
    ACT_LOG,
    ACT_RSQRT,
    ACT_RECIPROCAL,
    ACT_POSITIVE, /* relu that turns NaN into 0 */
};

typedef struct {
    int64_t kind;
    lite_real slope, offset, low, high, scale, shift;
} lite_activation;

/* Applies the kinds that fit in registers to `count` vectors; `count` must be a constant. */
INLINE void activate_registers(const lite_activation *act, vf *values, int count) {
    if (act->kind == ACT_FLOOR) {
        vf low = v_set(act->low.value);
        UNROLL
        for (int i = 0; i < count; i++) values[i] = v_max(low, values[i]);
    } else if (act->kind == ACT_CLAMP) {
        vf low = v_set(act->low.value), high = v_set(act->high.value);
        UNROLL
        for (int i = 0; i < count; i++) values[i] = v_clamp(values[i], low, high);
    } else if (act->kind == ACT_GATE) {
        UNROLL
        for (int i = 0; i < count; i++) {
            /* A full tile leaves no registers for five constants, so have them loaded afresh for each vector. */
            if (V_REGISTERS < count + 7) KEEP_POINTER(act);
            vf ramp = v_fma(values[i], v_set(act->slope.value), v_set(act->offset.value));
            ramp = v_clamp(ramp, v_set(act->low.value), v_set(act->high.value));
            values[i] = v_fma(values[i], ramp, v_set(act->shift.value));
        }
    }
}

#define activate_block PER_SET(activate_block)
void activate_block(const lite_activation *act, float *data, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t stride);

/* Applies, in place, the kinds that activate_registers leaves alone. */
INLINE void activate_memory(const lite_activation *act, float *data, ptrdiff_t rows, ptrdiff_t columns,
                            ptrdiff_t stride) {
    if (act->kind > ACT_GATE) activate_block(act, data, rows, columns, stride);
}

#endif
