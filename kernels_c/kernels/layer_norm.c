/* Gives each row mean 0 and variance 1, then scales and shifts each column. */
#include "kernel.h"

typedef struct {
    lite_ref in, out, scale, bias;
    int64_t rows, length, in_stride;
    lite_real epsilon;
} layer_norm_args;

/* The mean of x - centre, or of its square. */
INLINE float moment(const float *in, ptrdiff_t length, float centre, int squared) {
    enum { AT_ONCE = 4 };
    vf sums[AT_ONCE] = {{0}};
    ptrdiff_t i = 0;
    for (; i + AT_ONCE * V_LANES <= length; i += AT_ONCE * V_LANES) {
        UNROLL
        for (int j = 0; j < AT_ONCE; j++) {
            vf x = v_load(in + i + j * V_LANES) - centre;
            sums[j] += squared ? x * x : x;
        }
    }
    for (; i < length; i += V_LANES) {
        vf x = v_select(v_first_lanes(length - i), v_load_some(in + i, length - i) - centre, v_zero());
        sums[0] += squared ? x * x : x;
    }
    return v_sum((sums[0] + sums[1]) + (sums[2] + sums[3])) / length;
}

LITE_KERNEL(layer_norm) {
    const float *scale = lite_address(task, args->scale), *bias = lite_address(task, args->bias);
    lite_range rows = lite_share(task, args->rows, 1);
    ptrdiff_t length = args->length;
    const float *in = (const float *)lite_address(task, args->in) + rows.begin * args->in_stride;
    float *out = (float *)lite_address(task, args->out) + rows.begin * length;
    for (ptrdiff_t row = rows.begin; row < rows.end; row++, in += args->in_stride, out += length) {
        float mean = moment(in, length, 0, 0);
        float factor = 1 / __builtin_sqrtf(moment(in, length, mean, 1) + args->epsilon.value);
        for (ptrdiff_t i = 0; i < length; i += V_LANES) {
            vf y = (v_load_some(in + i, length - i) - mean) * factor;
            if (scale) y *= v_load_some(scale + i, length - i);
            if (bias) y += v_load_some(bias + i, length - i);
            v_store_some(out + i, y, length - i);
        }
    }
    return 0;
}
