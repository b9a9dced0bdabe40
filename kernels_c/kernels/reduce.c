/* Reduces the middle axis of [outer, length, inner], where inner is dense, or is 1 and length is dense. */
#include <math.h>

#include "kernel.h"

/* ops/reduce.py holds the same list. */
enum { REDUCE_SUM, REDUCE_MAX, REDUCE_MIN };

typedef struct {
    lite_ref in, out;
    int64_t outer, length, inner, outer_stride, length_stride;
    int64_t operation;
    lite_real factor; /* applied to the result: 1 / length turns a sum into a mean */
} reduce_args;

/* Partial results cover this many values, so that rounding errors grow slowly with the length. */
enum { CHUNK = 64, AT_ONCE = 4 };

INLINE vf start_value(int operation) {
    return v_set(operation == REDUCE_SUM ? 0 : operation == REDUCE_MAX ? -INFINITY : INFINITY);
}

/* A NaN on either side is kept. */
INLINE vf merge(int operation, vf a, vf b) {
    if (operation == REDUCE_SUM) return a + b;
    return v_select(a != a, a, operation == REDUCE_MAX ? v_max(a, b) : v_min(a, b));
}

INLINE void merge_columns(int operation, const float *in, ptrdiff_t rows, ptrdiff_t stride, float *out, int is_first,
                          float factor, int vectors, ptrdiff_t lanes) {
    vf results[AT_ONCE];
    UNROLL
    for (int j = 0; j < vectors; j++) results[j] = start_value(operation);
    for (; rows > 0; rows--, in += stride) {
        UNROLL
        for (int j = 0; j < vectors; j++)
            results[j] = merge(operation, results[j], v_load_some(in + j * V_LANES, lanes));
    }
    UNROLL
    for (int j = 0; j < vectors; j++, out += V_LANES) {
        if (!is_first) results[j] = merge(operation, v_load_some(out, lanes), results[j]);
        v_store_some(out, results[j] * factor, lanes);
    }
}

INLINE void reduce_columns(int operation, const reduce_args *args, const float *in, float *out, lite_range columns) {
    ptrdiff_t length = args->length, stride = args->length_stride;
    for (ptrdiff_t first = 0; first < length; first += CHUNK, in += CHUNK * stride) {
        ptrdiff_t rows = smaller(CHUNK, length - first), c = columns.begin;
        float factor = first + rows == length ? args->factor.value : 1;
        for (; c + AT_ONCE * V_LANES <= columns.end; c += AT_ONCE * V_LANES)
            merge_columns(operation, in + c, rows, stride, out + c, !first, factor, AT_ONCE, V_LANES);
        for (; c + V_LANES <= columns.end; c += V_LANES)
            merge_columns(operation, in + c, rows, stride, out + c, !first, factor, 1, V_LANES);
        if (c < columns.end)
            merge_columns(operation, in + c, rows, stride, out + c, !first, factor, 1, columns.end - c);
    }
}

INLINE float reduce_line(int operation, const float *in, ptrdiff_t length) {
    vf total = start_value(operation);
    for (ptrdiff_t i = 0; i < length;) {
        vf part = start_value(operation);
        for (ptrdiff_t end = smaller(i + CHUNK * V_LANES, length); i + V_LANES <= end; i += V_LANES)
            part = merge(operation, part, v_load(in + i));
        if (i < length && i + V_LANES > length) {
            vf rest = v_select(v_first_lanes(length - i), v_load_part(in + i, length - i), start_value(operation));
            part = merge(operation, part, rest);
            i = length;
        }
        total = merge(operation, total, part);
    }
    if (operation == REDUCE_SUM) return v_sum(total);
    vf result = total;
    for (int lane = 1; lane < V_LANES; lane++) result = merge(operation, result, v_set(total[lane]));
    return result[0];
}

INLINE void reduce_all(int operation, const reduce_args *args, const lite_task *task) {
    const float *in = lite_address(task, args->in);
    float *out = lite_address(task, args->out);
    lite_range outer = {0, args->outer}, columns = {0, args->inner};
    if (args->outer >= task->parts || args->inner == 1)
        outer = lite_share(task, args->outer, 1);
    else
        columns = lite_share(task, args->inner, 16);
    for (ptrdiff_t i = outer.begin; i < outer.end; i++) {
        if (args->inner == 1 && args->length_stride == 1)
            out[i] = reduce_line(operation, in + i * args->outer_stride, args->length) * args->factor.value;
        else
            reduce_columns(operation, args, in + i * args->outer_stride, out + i * args->inner, columns);
    }
}

LITE_KERNEL(reduce) {
    if (args->operation == REDUCE_SUM)
        reduce_all(REDUCE_SUM, args, task);
    else if (args->operation == REDUCE_MAX)
        reduce_all(REDUCE_MAX, args, task);
    else
        reduce_all(REDUCE_MIN, args, task);
    return 0;
}
