/* What the taps of a deformable convolution read from an image with its channels last, laid out for the GEMM core:
 * [groups, images, output pixels, taps, channels of a group]. */
#include "kernel.h"

typedef struct {
    int64_t image, channel, row, pixel;
} map_strides;

typedef struct {
    lite_ref x, offsets, mask, out;
    int64_t images, channels, height, width;
    map_strides x_strides, offset_strides, mask_strides;
    int64_t out_height, out_width, kernel_height, kernel_width;
    int64_t strides[2], dilations[2], pads[2];
    int64_t group_channels;  /* how many channels go into one matrix */
    int64_t moving_channels; /* how many share an offset */
} deformable_samples_args;

INLINE const float *pixel_of(const float *map, const map_strides *strides, ptrdiff_t n, ptrdiff_t y, ptrdiff_t x) {
    return map + n * strides->image + y * strides->row + x * strides->pixel;
}

/* `count` channels at a point, times `scale`. All round the image are zeros. */
INLINE void sample(const deformable_samples_args *args, float *out, const float *image, float y, float x, float scale,
                   ptrdiff_t count) {
    if (!(y > -1 && x > -1 && y < args->height && x < args->width)) {
        memset(out, 0, count * sizeof *out);
        return;
    }
    ptrdiff_t top = y < 0 ? -1 : (ptrdiff_t)y, left = x < 0 ? -1 : (ptrdiff_t)x;
    const float *corners[4];
    vf weights[4];
    UNROLL
    for (int k = 0; k < 4; k++) {
        ptrdiff_t row = top + k / 2, column = left + k % 2;
        ptrdiff_t near_row = smaller(larger(row, 0), args->height - 1);
        ptrdiff_t near_column = smaller(larger(column, 0), args->width - 1);
        float weight = (k / 2 ? y - top : 1 - (y - top)) * (k % 2 ? x - left : 1 - (x - left)) * scale;
        corners[k] = pixel_of(image, &args->x_strides, 0, near_row, near_column);
        weights[k] = v_set(row == near_row && column == near_column ? weight : 0);
    }
    for (ptrdiff_t c = 0; c < count; c += V_LANES) {
        vf sum = v_zero();
        UNROLL
        for (int k = 0; k < 4; k++) sum = v_fma(v_load_some(corners[k] + c, count - c), weights[k], sum);
        v_store_some(out + c, sum, count - c);
    }
}

LITE_KERNEL(deformable_samples) {
    const float *input = lite_address(task, args->x), *offsets = lite_address(task, args->offsets);
    const float *mask = lite_address(task, args->mask);
    ptrdiff_t height = args->out_height, width = args->out_width, pixels = args->images * height * width;
    ptrdiff_t kernel_width = args->kernel_width, taps = args->kernel_height * kernel_width;
    ptrdiff_t grouped = args->group_channels, moving = args->moving_channels, next = args->offset_strides.channel;
    lite_range share = lite_share(task, pixels, 1);
    /* Each run of channels lies within one group of either kind. */
    for (ptrdiff_t first = 0, count; first < args->channels; first += count) {
        count = smaller(grouped - first % grouped, moving - first % moving);
        float *out = (float *)lite_address(task, args->out) + first % grouped +
                     (first / grouped * pixels + share.begin) * taps * grouped;
        for (ptrdiff_t pixel = share.begin; pixel < share.end; pixel++) {
            ptrdiff_t x = pixel % width, y = pixel / width % height, n = pixel / width / height;
            ptrdiff_t tap = first / moving * taps;
            const float *offset = pixel_of(offsets, &args->offset_strides, n, y, x);
            for (ptrdiff_t i = 0; i < args->kernel_height; i++)
                for (ptrdiff_t j = 0; j < kernel_width; j++, tap++, out += grouped) {
                    float row = y * args->strides[0] - args->pads[0] + i * args->dilations[0];
                    float column = x * args->strides[1] - args->pads[1] + j * args->dilations[1];
                    float scale =
                        mask ? pixel_of(mask, &args->mask_strides, n, y, x)[tap * args->mask_strides.channel] : 1;
                    sample(args, out, input + n * args->x_strides.image + first, row + offset[2 * tap * next],
                           column + offset[(2 * tap + 1) * next], scale, count);
                }
        }
    }
    return 0;
}
