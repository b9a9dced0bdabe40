/* Softmax and its logarithm, along dense rows. */
#include <math.h>

#include "../simd/functions.h"
#include "softmax.h"

typedef struct {
    lite_ref in, out;
    int64_t rows, length, in_stride, out_stride;
} softmax_args;

static float largest_of(const float *in, ptrdiff_t length) {
    vf even = v_set(-INFINITY), odd = even;
    ptrdiff_t i = 0;
    for (; i + 2 * V_LANES <= length; i += 2 * V_LANES)
        even = v_max(even, v_load(in + i)), odd = v_max(odd, v_load(in + i + V_LANES));
    for (; i < length; i += V_LANES)
        even = v_max(even, v_select(v_first_lanes(length - i), v_load_some(in + i, length - i), even));
    return v_largest(v_max(even, odd));
}

/* Paddle clamps the exponent at -64. The factor of a half cancels in the division. */
INLINE vf weight_of(vf x, float largest) { return v_half_exp(v_max(v_set(-64), x - largest)); }

static float store_weights(const float *in, float *out, ptrdiff_t length, float largest) {
    vf sum = v_zero();
    ptrdiff_t i = 0;
    for (; i + V_LANES <= length; i += V_LANES) {
        vf weight = weight_of(v_load(in + i), largest);
        v_store(out + i, weight);
        sum += weight;
    }
    if (i < length) {
        vf weight = weight_of(v_load_part(in + i, length - i), largest);
        v_store_part(out + i, weight, length - i);
        sum += v_select(v_first_lanes(length - i), weight, v_zero());
    }
    return v_sum(sum);
}

/* Rows no longer than half a vector, such as the classes of a pixel, take a lane each. */
static void softmax_short_rows(const float *in, ptrdiff_t in_stride, float *out, ptrdiff_t out_stride, ptrdiff_t rows,
                               ptrdiff_t length) {
    enum { BLOCK = 64 };
    float columns[V_LANES / 2][BLOCK] = {{0}};
    for (; rows > 0; rows -= BLOCK, in += BLOCK * in_stride, out += BLOCK * out_stride) {
        ptrdiff_t count = smaller(rows, BLOCK);
        for (ptrdiff_t c = 0; c < length; c++)
            for (ptrdiff_t r = 0; r < count; r++) columns[c][r] = in[r * in_stride + c];
        for (ptrdiff_t r = 0; r < count; r += V_LANES) {
            vf largest = v_load(columns[0] + r), sum = v_zero();
            for (ptrdiff_t c = 1; c < length; c++) largest = v_max(largest, v_load(columns[c] + r));
            for (ptrdiff_t c = 0; c < length; c++) {
                vf weight = weight_of(v_load(columns[c] + r) - largest, 0);
                v_store(columns[c] + r, weight);
                sum += weight;
            }
            for (ptrdiff_t c = 0; c < length; c++) v_store(columns[c] + r, v_load(columns[c] + r) / sum);
        }
        for (ptrdiff_t c = 0; c < length; c++)
            for (ptrdiff_t r = 0; r < count; r++) out[r * out_stride + c] = columns[c][r];
    }
}

void softmax_rows(const float *in, ptrdiff_t in_stride, float *out, ptrdiff_t out_stride, ptrdiff_t rows,
                  ptrdiff_t length) {
    if (length <= V_LANES / 2) {
        softmax_short_rows(in, in_stride, out, out_stride, rows, length);
        return;
    }
    /* Each pass ends in a long chain of dependent steps, which the next short row can overlap. */
    enum { MAX_TOGETHER = 8 };
    ptrdiff_t together = length <= 512 ? MAX_TOGETHER : 1;
    for (; rows > 0; rows -= together, in += together * in_stride, out += together * out_stride) {
        ptrdiff_t count = smaller(together, rows);
        float largest[MAX_TOGETHER], factors[MAX_TOGETHER];
        for (ptrdiff_t r = 0; r < count; r++) largest[r] = largest_of(in + r * in_stride, length);
        for (ptrdiff_t r = 0; r < count; r++)
            factors[r] = 1 / store_weights(in + r * in_stride, out + r * out_stride, length, largest[r]);
        for (ptrdiff_t r = 0; r < count; r++) {
            float *row = out + r * out_stride;
            for (ptrdiff_t i = 0; i < length; i += V_LANES)
                v_store_some(row + i, v_load_some(row + i, length - i) * factors[r], length - i);
        }
    }
}

LITE_KERNEL(softmax) {
    lite_range rows = lite_share(task, args->rows, 1);
    const float *in = lite_address(task, args->in);
    float *out = lite_address(task, args->out);
    softmax_rows(in + rows.begin * args->in_stride, args->in_stride, out + rows.begin * args->out_stride,
                 args->out_stride, rows.end - rows.begin, args->length);
    return 0;
}

typedef softmax_args log_softmax_args;

LITE_KERNEL(log_softmax) {
    lite_range rows = lite_share(task, args->rows, 1);
    ptrdiff_t length = args->length;
    for (ptrdiff_t row = rows.begin; row < rows.end; row++) {
        const float *in = (const float *)lite_address(task, args->in) + row * args->in_stride;
        float *out = (float *)lite_address(task, args->out) + row * args->out_stride;
        float largest = largest_of(in, length);
        vf log_sum = v_log(v_set(2 * store_weights(in, out, length, largest)));
        for (ptrdiff_t i = 0; i < length; i += V_LANES)
            v_store_some(out + i, v_max(v_set(-64), v_load_some(in + i, length - i) - largest) - log_sum, length - i);
    }
    return 0;
}
