/* Samples images, whose channels are dense, at points (x, y) that run from -1 to 1 across them. */
#include <math.h>

#include "kernel.h"

/* ops/image/warp.py holds the same list. */
enum { PAD_ZEROS, PAD_BORDER, PAD_REFLECTION };

typedef struct {
    lite_ref in, grid, out;
    int64_t batch, channels, height, width, image_stride, row_stride, pixel_stride;
    int64_t points; /* in each image */
    int64_t nearest, halves_to_even, padding, align_corners;
} grid_sample_args;

/* Along one axis, the pixels inside the image that a point reads. */
typedef struct {
    int count;
    ptrdiff_t at[2];
    float weights[2];
} taps;

INLINE float position_of(const grid_sample_args *args, float coordinate, ptrdiff_t size) {
    float span = args->align_corners ? size - 1 : size, edge = args->align_corners ? 0 : 0.5f;
    float at = (coordinate + 1) * (span / 2) - edge;
    if (args->padding == PAD_REFLECTION) {
        float distance = fabsf(at + edge), period = span ? 2 * span : 1;
        float within = distance - floorf(distance / period) * period;
        at = (within < period - within ? within : period - within) - edge;
    }
    if (args->padding != PAD_ZEROS) at = at < 0 ? 0 : at > size - 1 ? size - 1 : at;
    return at > -2 && at < size + 1 ? at : -2;
}

INLINE taps taps_of(const grid_sample_args *args, float coordinate, ptrdiff_t size) {
    float at = position_of(args, coordinate, size);
    ptrdiff_t first = (ptrdiff_t)at;
    first -= at < first;
    float part = at - first;
    int half_goes_up = args->halves_to_even ? first & 1 : at >= 0;
    if (args->nearest) first += half_goes_up ? part >= 0.5f : part > 0.5f, part = 0;
    taps found = {0};
    for (int i = 0; i < (args->nearest ? 1 : 2); i++)
        if (first + i >= 0 && first + i < size)
            found.at[found.count] = first + i, found.weights[found.count++] = i ? part : 1 - part;
    return found;
}

LITE_KERNEL(grid_sample) {
    const float *in = lite_address(task, args->in), *grid = lite_address(task, args->grid);
    float *out = lite_address(task, args->out);
    ptrdiff_t channels = args->channels, points = args->points;
    lite_range share = lite_share(task, args->batch * points, 1);
    for (ptrdiff_t point = share.begin; point < share.end; point++) {
        const float *image = in + point / points * args->image_stride, *pixels[4];
        taps columns = taps_of(args, grid[2 * point], args->width);
        taps rows = taps_of(args, grid[2 * point + 1], args->height);
        float weights[4];
        int count = 0;
        for (int y = 0; y < rows.count; y++)
            for (int x = 0; x < columns.count; x++) {
                pixels[count] = image + rows.at[y] * args->row_stride + columns.at[x] * args->pixel_stride;
                weights[count++] = rows.weights[y] * columns.weights[x];
            }
        for (ptrdiff_t c = 0; c < channels; c += V_LANES) {
            vf sum = v_zero();
            for (int i = 0; i < count; i++)
                sum = v_fma(v_load_some(pixels[i] + c, channels - c), v_set(weights[i]), sum);
            v_store_some(out + point * channels + c, sum, channels - c);
        }
    }
    return 0;
}
