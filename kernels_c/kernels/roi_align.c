/* ROI align with channels last. A bin's samples form a grid, so a pixel's weight is a row's share times a column's,
 * and each pixel is read once for a bin however many samples touch it. */
#include <math.h>

#include "boxes.h"

typedef struct {
    int64_t count, channels, height, width;
    int64_t image_stride, channel_stride, row_stride, pixel_stride;
} roi_maps;

typedef struct {
    lite_ref x, rois, counts, out;
    roi_maps in, pooled;
    int64_t count_size, sampling_ratio, most_samples, is_aligned;
    lite_real scale;
} roi_align_args;

/* Along one axis: the pixels that a bin reads, and how much of each. There is room for the whole axis. */
typedef struct {
    int32_t begin, end;
    float of[];
} bin_shares;

INLINE bin_shares *nth_bin(void *first, ptrdiff_t bin, ptrdiff_t pixels) {
    return (bin_shares *)((float *)first + bin * (pixels + 2));
}

/* `ends` holds a region's start, and two further on its end. Returns 0 if the region is too wild to sample. */
static int share_out(const roi_align_args *args, void *first, const float *ends, ptrdiff_t bins, ptrdiff_t pixels) {
    float shift = args->is_aligned ? 0.5f : 0, start = ends[0] * args->scale.value - shift;
    float length = ends[2] * args->scale.value - shift - start;
    float step = (!args->is_aligned && length < 1 ? 1 : length) / bins;
    if (!(fabsf(step) < args->most_samples)) return 0;
    int samples = args->sampling_ratio > 0 ? (int)args->sampling_ratio : (int)ceilf(step);
    for (ptrdiff_t bin = 0; bin < bins; bin++) {
        bin_shares *shares = nth_bin(first, bin, pixels);
        memset(shares->of, 0, pixels * sizeof(float));
        shares->begin = pixels, shares->end = 0;
        for (int sample = 0; sample < samples; sample++) {
            float point = start + step * (bin + (sample + 0.5f) / samples);
            if (!(point >= -1 && point <= pixels)) continue;
            ptrdiff_t below = point < 0 ? 0 : smaller((ptrdiff_t)point, pixels - 1);
            float fraction = point < 0 || below == pixels - 1 ? 0 : point - below;
            ptrdiff_t above = below + (fraction > 0);
            shares->of[below] += (1 - fraction) / samples;
            shares->of[above] += fraction / samples;
            shares->begin = smaller(shares->begin, below), shares->end = larger(shares->end, above + 1);
        }
    }
    return 1;
}

/* `channels` may be under `vectors` whole vectors only when that is 1. */
INLINE void pool_bin(float *out, const float *image, const roi_maps *in, const bin_shares *rows,
                     const bin_shares *columns, int vectors, ptrdiff_t channels) {
    vf sums[4] = {0};
    for (ptrdiff_t y = rows->begin; y < rows->end; y++)
        for (ptrdiff_t x = columns->begin; x < columns->end; x++) {
            const float *pixel = image + y * in->row_stride + x * in->pixel_stride;
            vf weight = v_set(rows->of[y] * columns->of[x]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                sums[v] = v_fma(v_load_some(pixel + v * V_LANES, channels), weight, sums[v]);
        }
    UNROLL
    for (int v = 0; v < vectors; v++) v_store_some(out + v * V_LANES, sums[v], channels);
}

LITE_KERNEL(roi_align) {
    const roi_maps *in = &args->in, *pooled = &args->pooled;
    const float *rois = lite_address(task, args->rois);
    const void *counts = lite_address(task, args->counts);
    if (!counts_add_up(counts, args->count_size, in->count, pooled->count)) return 1;
    void *down = task->scratch, *across = nth_bin(down, pooled->height, in->height);
    lite_range share = lite_share(task, pooled->count, 1);
    for (ptrdiff_t roi = share.begin, owner = -1, owner_end = 0; roi < share.end; roi++) {
        while (roi >= owner_end) owner_end += integer_at(counts, args->count_size, ++owner);
        if (!share_out(args, down, rois + 4 * roi + 1, pooled->height, in->height)) return 1;
        if (!share_out(args, across, rois + 4 * roi, pooled->width, in->width)) return 1;
        const float *image = (const float *)lite_address(task, args->x) + owner * in->image_stride;
        float *result = (float *)lite_address(task, args->out) + roi * pooled->image_stride;
        for (ptrdiff_t y = 0; y < pooled->height; y++)
            for (ptrdiff_t x = 0; x < pooled->width; x++) {
                const bin_shares *rows = nth_bin(down, y, in->height), *columns = nth_bin(across, x, in->width);
                float *out = result + y * pooled->row_stride + x * pooled->pixel_stride;
                ptrdiff_t c = 0;
                for (; c + 4 * V_LANES <= in->channels; c += 4 * V_LANES)
                    pool_bin(out + c, image + c, in, rows, columns, 4, V_LANES);
                for (; c < in->channels; c += V_LANES)
                    pool_bin(out + c, image + c, in, rows, columns, 1, in->channels - c);
            }
    }
    return 0;
}
