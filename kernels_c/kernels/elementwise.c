/* out = activation(operation(in, other)). An operand is broadcast by strides of 0; its channel stride is 0 or 1. */
#include "activation.h"

/* ops/elementwise/native.py holds the same list. */
enum { OP_COPY, OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_MAX, OP_MIN, OP_PRELU, OP_SCALE_SHIFT };

typedef struct {
    lite_stage stage;
    lite_ref shift; /* for OP_SCALE_SHIFT, laid out like `other`, which holds the scales */
    int64_t operation;
    lite_activation activation;
} elementwise_args;

INLINE vf operand(const float *p, ptrdiff_t i, int varies, ptrdiff_t lanes) {
    return varies ? v_load_some(p + i, lanes) : v_set(*p);
}

typedef struct {
    const float *a, *b, *shift;
    float *out;
    int a_varies, b_varies;
} line;

INLINE vf combine(int operation, const line *l, ptrdiff_t i, ptrdiff_t lanes) {
    vf a = operand(l->a, i, l->a_varies, lanes);
    if (operation == OP_COPY) return a;
    vf b = operand(l->b, i, l->b_varies, lanes);
    switch (operation) {
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
        return a * b;
    case OP_DIV:
        return a / b;
    case OP_MAX:
        return v_select(a != a, a, v_max(a, b));
    case OP_MIN:
        return v_select(a != a, a, v_min(a, b));
    case OP_PRELU:
        return v_select(a > 0.f, a, a * b);
    default:
        return v_fma(a, b, operand(l->shift, i, l->b_varies, lanes));
    }
}

INLINE void combine_line(int operation, const line *l, lite_range range, const lite_activation *act) {
    enum { AT_ONCE = 3 };
    ptrdiff_t i = range.begin;
    for (; i + AT_ONCE * V_LANES <= range.end; i += AT_ONCE * V_LANES) {
        vf results[AT_ONCE];
        UNROLL
        for (int j = 0; j < AT_ONCE; j++) results[j] = combine(operation, l, i + j * V_LANES, V_LANES);
        activate_registers(act, results, AT_ONCE);
        UNROLL
        for (int j = 0; j < AT_ONCE; j++) v_store(l->out + i + j * V_LANES, results[j]);
    }
    for (; i < range.end; i += V_LANES) {
        vf result = combine(operation, l, i, range.end - i);
        activate_registers(act, &result, 1);
        v_store_some(l->out + i, result, range.end - i);
    }
}

/* Whether a whole row can be read as one long pixel. */
static int row_is_one_line(const lite_image *image) {
    return image->data < 0 || image->pixel_stride == image->channels * image->channel_stride;
}

INLINE void combine_rows(int operation, const elementwise_args *args, const lite_task *task) {
    /* Short enough that the activation's second pass finds the piece in the L1 cache. */
    enum { PIECE = 3072 };
    const lite_stage *stage = &args->stage;
    const lite_activation act = args->activation; /* a copy, which stores cannot alias */
    ptrdiff_t width = stage->out.width, channels = stage->out.channels;
    if (row_is_one_line(&stage->in) && row_is_one_line(&stage->other) && row_is_one_line(&stage->out))
        channels *= width, width = 1;
    lite_range share = lite_share(task, channels, 16);
    ptrdiff_t a_step = stage->in.pixel_stride, b_step = stage->other.pixel_stride, out_step = stage->out.pixel_stride;
    lite_image shifts = stage->other;
    shifts.data = args->shift;

    FOR_EACH_ROW(at, stage, task) {
        float *out = lite_row(&stage->out, task, at.n, at.y);
        line start = {lite_row(&stage->in, task, at.n, at.y), lite_row(&stage->other, task, at.n, at.y),
                      lite_row(&shifts, task, at.n, at.y),    out,
                      stage->in.channel_stride != 0,          stage->other.channel_stride != 0};
        for (ptrdiff_t begin = share.begin; begin < share.end; begin += PIECE) {
            lite_range piece = {begin, smaller(begin + PIECE, share.end)};
            line l = start;
            for (ptrdiff_t x = 0; x < width; x++) {
                combine_line(operation, &l, piece, &act);
                l.a += a_step, l.out += out_step;
                if (operation != OP_COPY) l.b += b_step;
                if (operation == OP_SCALE_SHIFT) l.shift += b_step;
            }
            activate_memory(&args->activation, out + begin, width, piece.end - begin, out_step);
        }
    }
}

LITE_KERNEL(elementwise) {
#define CASE(operation)                      \
    case operation:                          \
        combine_rows(operation, args, task); \
        break
    switch (args->operation) {
        CASE(OP_COPY);
        CASE(OP_ADD);
        CASE(OP_SUB);
        CASE(OP_MUL);
        CASE(OP_DIV);
        CASE(OP_MAX);
        CASE(OP_MIN);
        CASE(OP_PRELU);
        CASE(OP_SCALE_SHIFT);
    }
    return 0;
}
