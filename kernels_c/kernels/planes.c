/* Text matching on a batch of images of different sizes. See ops/text/planes.py. */
#include <math.h>

#include "gemm.h"

/* Where an image begins in the input and the output, in values; and its rows and columns among those of the batch. */
typedef struct {
    int64_t in, out, first_row, first_column;
} plane;

INLINE ptrdiff_t height_of(const plane *p) { return p[1].first_row - p->first_row; }
INLINE ptrdiff_t width_of(const plane *p) { return p[1].first_column - p->first_column; }

typedef struct {
    lite_ref projected, y, planes, out;
    int64_t count, channels, depth;
    gemm_blocking blocking;
} match_matrix_args;

LITE_KERNEL(match_matrix) {
    const float *projected = lite_address(task, args->projected), *y = lite_address(task, args->y);
    const plane *planes = lite_address(task, args->planes);
    float *out = lite_address(task, args->out), *packed = (float *)task->scratch;
    ptrdiff_t depth = args->depth;
    lite_range share = lite_share(task, args->count, 1);
    for (const plane *p = planes + share.begin; p < planes + share.end; p++) {
        ptrdiff_t height = height_of(p), width = width_of(p);
        if (!height || !width) continue;
        lite_pack_panels(y + p->first_column * depth, depth, width, 1, depth, 1, args->blocking.panel, V_LANES, packed);
        gemm_problem problem = {.blocking = &args->blocking,
                                .depth = depth,
                                .columns = {0, width},
                                .a_stride = args->channels * depth,
                                .c_stride = width,
                                .b = packed,
                                .activation = NO_ACTIVATION};
        for (ptrdiff_t channel = 0; channel < args->channels; channel++)
            gemm(&problem, (gemm_run){.a = projected + (p->first_row * args->channels + channel) * depth,
                                      .c = out + p->out + channel * height * width,
                                      .rows = height});
    }
    return 0;
}

typedef struct {
    lite_ref in, weights, planes, out;
    int64_t count, in_channels, out_channels, window_height, window_width, row_stride, column_stride;
    gemm_blocking blocking;
} var_conv_args;

/* The windows of `count` output pixels from `first` on, as one panel of B. */
static void pack_windows(const var_conv_args *args, const float *image, ptrdiff_t height, ptrdiff_t width,
                         ptrdiff_t first, ptrdiff_t count, float *panel) {
    ptrdiff_t out_width = divide_up(width, args->column_stride), padded = round_up(count, V_LANES);
    memset(panel, 0, args->in_channels * args->window_height * args->window_width * padded * sizeof(float));
    for (ptrdiff_t i = 0; i < count; i++) {
        ptrdiff_t top = (first + i) / out_width * args->row_stride - args->window_height / 2;
        ptrdiff_t left = (first + i) % out_width * args->column_stride - args->window_width / 2;
        float *to = panel + i;
        for (ptrdiff_t channel = 0; channel < args->in_channels; channel++)
            for (ptrdiff_t y = top; y < top + args->window_height; y++)
                for (ptrdiff_t x = left; x < left + args->window_width; x++, to += padded)
                    if (y >= 0 && y < height && x >= 0 && x < width) *to = image[(channel * height + y) * width + x];
    }
}

/* The output has its channels first, so the weights are A and the windows are B. */
LITE_KERNEL(var_conv) {
    const float *in = lite_address(task, args->in), *weights = lite_address(task, args->weights);
    const plane *planes = lite_address(task, args->planes);
    float *out = lite_address(task, args->out), *panel = (float *)task->scratch;
    ptrdiff_t depth = args->in_channels * args->window_height * args->window_width;
    gemm_problem problem = {
        .blocking = &args->blocking, .depth = depth, .a_stride = depth, .b = panel, .activation = NO_ACTIVATION};
    lite_range share = lite_share(task, args->count, 1);
    for (const plane *p = planes + share.begin; p < planes + share.end; p++) {
        ptrdiff_t pixels = problem.c_stride = (ptrdiff_t)(p[1].out - p->out) / (ptrdiff_t)args->out_channels;
        for (ptrdiff_t first = 0; first < pixels; first += args->blocking.panel) {
            problem.columns.end = smaller(args->blocking.panel, pixels - first);
            pack_windows(args, in + p->in, height_of(p), width_of(p), first, problem.columns.end, panel);
            gemm(&problem, (gemm_run){.a = weights, .c = out + p->out + first, .rows = args->out_channels});
        }
    }
    return 0;
}

typedef struct {
    lite_ref in, planes, out;
    int64_t count, channels, most, k_count; /* `most` is the largest k, or the widest image if that is less */
    int64_t ks[];
} topk_average_args;

/* Keeps the largest values in descending order, and counts them. A NaN ranks last. */
static ptrdiff_t keep_largest(const float *values, ptrdiff_t count, float *kept, ptrdiff_t most) {
    for (ptrdiff_t i = 0; i < count; i++) {
        ptrdiff_t at = smaller(i, most);
        for (; at > 0 && (kept[at - 1] < values[i] || isnan(kept[at - 1])); at--) kept[at] = kept[at - 1];
        kept[at] = values[i];
    }
    return smaller(count, most);
}

LITE_KERNEL(topk_average) {
    const float *in = lite_address(task, args->in);
    const plane *planes = lite_address(task, args->planes);
    float *sums = (float *)task->scratch; /* of the largest 0, 1, 2 ... values, and room for one that drops out */
    lite_range share = lite_share(task, args->count, 1);
    for (const plane *p = planes + share.begin; p < planes + share.end; p++) {
        ptrdiff_t height = height_of(p), width = width_of(p);
        float *out = (float *)lite_address(task, args->out) + p->out;
        for (ptrdiff_t row = 0; row < height; row++)
            for (ptrdiff_t channel = 0; channel < args->channels; channel++) {
                ptrdiff_t kept =
                    keep_largest(in + p->in + (channel * height + row) * width, width, sums + 1, args->most);
                sums[0] = 0;
                for (ptrdiff_t i = 0; i < kept; i++) sums[i + 1] += sums[i];
                for (ptrdiff_t k = 0; k < args->k_count; k++) *out++ = sums[smaller(args->ks[k], kept)] / args->ks[k];
            }
    }
    return 0;
}
