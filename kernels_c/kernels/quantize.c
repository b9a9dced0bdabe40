/* Rounds values to codes, turns codes into values, or does both. Each step rounds as Paddle's does. */
#include "../simd/functions.h"
#include "kernel.h"

typedef struct {
    lite_stage stage;
    int64_t rounds, restores;
    lite_real factor, low, high;
    lite_real tie; /* as v_round takes it */
    lite_real scale, largest;
} quantize_args;

static void quantize_run(const quantize_args *args, const float *in, float *out, ptrdiff_t count) {
    const int rounds = args->rounds != 0, restores = args->restores != 0;
    const float factor = args->factor.value, tie = args->tie.value;
    const float scale = args->scale.value, largest = args->largest.value;
    const vf low = v_set(args->low.value), high = v_set(args->high.value);
    for (ptrdiff_t i = 0; i < count; i += V_LANES) {
        vf x = v_load_some(in + i, count - i);
        if (rounds) x = v_round(v_clamp(x * factor, low, high), tie);
        if (restores) x = x * scale / largest;
        v_store_some(out + i, x, count - i);
    }
}

LITE_KERNEL(quantize) {
    const lite_stage *stage = &args->stage;
    ptrdiff_t width = stage->out.width, channels = stage->out.channels;
    ptrdiff_t in_step = stage->in.pixel_stride, out_step = stage->out.pixel_stride;
    if (in_step == channels && out_step == channels) channels *= width, width = 1;
    lite_range share = lite_share(task, channels, 16);
    FOR_EACH_ROW(at, stage, task) {
        const float *in = lite_row(&stage->in, task, at.n, at.y) + share.begin;
        float *out = lite_row(&stage->out, task, at.n, at.y) + share.begin;
        for (ptrdiff_t x = 0; x < width; x++)
            quantize_run(args, in + x * in_step, out + x * out_step, share.end - share.begin);
    }
    return 0;
}
