/* Reductions over each sequence of a LoD level. */
#include "softmax.h"

/* ops/sequence/pool.py holds the same list. */
enum { POOL_AVERAGE, POOL_SUM, POOL_SQRT, POOL_MAX, POOL_MIN, POOL_FIRST, POOL_LAST };

typedef struct {
    lite_ref in, offsets, out;
    int64_t count, width, in_stride, out_stride, kind;
    lite_real pad_value;
} sequence_pool_args;

/* Up to `left` columns of `length` rows. */
INLINE vf pool_columns(const sequence_pool_args *args, const float *in, ptrdiff_t length, ptrdiff_t left) {
    ptrdiff_t stride = args->in_stride, kind = args->kind;
    if (!length) return v_set(args->pad_value.value);
    vf pooled = v_load_some(kind == POOL_LAST ? in + (length - 1) * stride : in, left);
    if (kind >= POOL_FIRST) return pooled;
    for (ptrdiff_t row = 1; row < length; row++) {
        vf x = v_load_some(in + row * stride, left);
        if (kind < POOL_MAX)
            pooled += x;
        else /* a NaN stays, whichever row it came from */
            pooled = v_select(pooled == pooled, kind == POOL_MAX ? v_max(pooled, x) : v_min(pooled, x), pooled);
    }
    if (kind == POOL_AVERAGE) return pooled / (float)length;
    return kind == POOL_SQRT ? pooled / v_sqrt(v_set(length)) : pooled;
}

LITE_KERNEL(sequence_pool) {
    const float *in = lite_address(task, args->in);
    const int64_t *offsets = lite_address(task, args->offsets);
    float *out = lite_address(task, args->out);
    lite_range share = lite_share(task, args->count, 1);
    for (ptrdiff_t s = share.begin; s < share.end; s++)
        for (ptrdiff_t i = 0, left = args->width; left > 0; i += V_LANES, left -= V_LANES) {
            vf pooled = pool_columns(args, in + offsets[s] * args->in_stride + i, offsets[s + 1] - offsets[s], left);
            v_store_some(out + s * args->out_stride + i, pooled, left);
        }
    return 0;
}

typedef struct {
    lite_ref in, offsets, out;
    int64_t count;
} sequence_softmax_args;

LITE_KERNEL(sequence_softmax) {
    const float *in = lite_address(task, args->in);
    const int64_t *offsets = lite_address(task, args->offsets);
    float *out = lite_address(task, args->out);
    lite_range share = lite_share(task, args->count, 1);
    for (ptrdiff_t s = share.begin; s < share.end; s++)
        softmax_rows(in + offsets[s], 0, out + offsets[s], 0, 1, offsets[s + 1] - offsets[s]);
    return 0;
}
