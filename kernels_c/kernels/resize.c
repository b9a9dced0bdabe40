/* Nearest and bilinear resizing. Python works out where each output row and column samples the input. */
#include "kernel.h"

/* An output takes (1 - weight) of the input at `first` and `weight` of the one at `second`. */
typedef struct {
    int32_t first, second;
    float weight;
} sample;

typedef struct {
    lite_stage stage;
    lite_ref samples; /* one for each output row, then one for each output column */
    int64_t blends;
} resize_args;

INLINE vf blend(vf first, vf second, float weight) { return v_fma(second, v_set(weight), first * (1 - weight)); }

typedef resize_args resize_planes_args;

/* An input row of one channel, resized along its length. */
typedef struct {
    const float *source;
    float *values;
} stretched_row;

static void stretch(const resize_args *args, stretched_row *row, const float *source, const sample *columns) {
    if (row->source == source) return;
    row->source = source;
    float *restrict to = row->values;
    const sample *end = columns + args->stage.out.width;
    if (args->blends)
        for (; columns < end; columns++)
            *to++ = source[columns->first] * (1 - columns->weight) + source[columns->second] * columns->weight;
    else
        for (; columns < end; columns++) *to++ = source[columns->first];
}

/* For images of one channel, such as the planes of an NCHW tensor. Scratch holds two stretched rows. */
LITE_KERNEL(resize_planes) {
    const lite_stage *stage = &args->stage;
    const sample *rows = lite_address(task, args->samples), *columns = rows + stage->out.height;
    ptrdiff_t width = stage->out.width;
    stretched_row top = {NULL, (float *)task->scratch}, bottom = {NULL, top.values + round_up(width, V_LANES)};
    if (task->part > 0) return 0; /* there are no channels to share */
    FOR_EACH_ROW(at, stage, task) {
        sample row = rows[at.y];
        const float *first = lite_row(&stage->in, task, at.n, row.first);
        float *out = lite_row(&stage->out, task, at.n, at.y);
        if (first == bottom.source) {
            stretched_row spare = top;
            top = bottom, bottom = spare;
        }
        stretch(args, &top, first, columns);
        if (!args->blends) {
            copy_floats(out, top.values, width);
            continue;
        }
        stretch(args, &bottom, lite_row(&stage->in, task, at.n, row.second), columns);
        for (ptrdiff_t x = 0; x < width; x += V_LANES)
            v_store_some(out + x, blend(v_load(top.values + x), v_load(bottom.values + x), row.weight), width - x);
    }
    return 0;
}

LITE_KERNEL(resize) {
    const lite_stage *stage = &args->stage;
    const sample *rows = lite_address(task, args->samples), *columns = rows + stage->out.height;
    lite_range channels = lite_share(task, stage->out.channels, 16);
    ptrdiff_t count = channels.end - channels.begin, width = stage->out.width;
    ptrdiff_t in_step = stage->in.pixel_stride, out_step = stage->out.pixel_stride;
    FOR_EACH_ROW(at, stage, task) {
        sample row = rows[at.y];
        const float *top = lite_row(&stage->in, task, at.n, row.first) + channels.begin;
        const float *bottom = lite_row(&stage->in, task, at.n, row.second) + channels.begin;
        float *out = lite_row(&stage->out, task, at.n, at.y) + channels.begin;
        if (!args->blends) {
            for (ptrdiff_t x = 0; x < width; x++)
                copy_floats(out + x * out_step, top + columns[x].first * in_step, count);
            continue;
        }
        for (ptrdiff_t x = 0; x < width; x++, out += out_step) {
            ptrdiff_t left = columns[x].first * in_step, right = columns[x].second * in_step;
            float weight = columns[x].weight;
            for (ptrdiff_t c = 0; c < count; c += V_LANES) {
                ptrdiff_t lanes = count - c;
                vf above = blend(v_load_some(top + left + c, lanes), v_load_some(top + right + c, lanes), weight);
                vf below = blend(v_load_some(bottom + left + c, lanes), v_load_some(bottom + right + c, lanes), weight);
                v_store_some(out + c, blend(above, below, row.weight), lanes);
            }
        }
    }
    return 0;
}
