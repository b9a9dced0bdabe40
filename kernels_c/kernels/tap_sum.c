/* Finishes a convolution of a nearest-upsampled map, whose products were made at the low resolution.
 *
 * `in` holds, for each low-resolution pixel, its product with each tap of the kernel: [tap row, tap column, filter].
 * An output is the sum, over the taps, of that tap's product at the pixel which the tap would have met. */
#include "activation.h"

typedef struct {
    lite_stage stage; /* `other` is added to the sum */
    int64_t kernel_size;
    int64_t shift; /* the upsampling factor is 1 << shift */
    lite_activation activation;
} tap_sum_args;

/* Sums over the tap rows, into [low-resolution pixel, tap column, filter]. */
static void sum_tap_rows(const tap_sum_args *args, const lite_task *task, lite_cursor at, float *sums) {
    const lite_image *in = &args->stage.in;
    ptrdiff_t half = args->kernel_size / 2, length = in->channels / args->kernel_size, step = in->pixel_stride;
    ptrdiff_t first = larger(at.y - half, 0), end = smaller(at.y + half + 1, args->stage.out.height);
    for (ptrdiff_t y = first; y < end; y++) {
        const float *from = lite_row(in, task, at.n, y >> args->shift) + (y - at.y + half) * length;
        float *to = sums;
        for (ptrdiff_t x = in->width; x > 0; x--, from += step, to += length)
            for (ptrdiff_t i = 0; i < length; i += V_LANES) {
                vf sum = v_load_some(from + i, length - i);
                v_store_some(to + i, y == first ? sum : sum + v_load_some(to + i, length - i), length - i);
            }
    }
}

INLINE void sum_tap_columns(const tap_sum_args *args, const float *sums, const float *other, float *out,
                            ptrdiff_t size) {
    const lite_activation act = args->activation; /* a copy, which stores cannot alias */
    const ptrdiff_t width = args->stage.out.width, filters = args->stage.out.channels, shift = args->shift;
    const ptrdiff_t other_step = args->stage.other.pixel_stride, out_step = args->stage.out.pixel_stride;
    for (ptrdiff_t x = 0; x < width; x++)
        for (ptrdiff_t c = 0; c < filters; c += V_LANES) {
            vf sum = other ? v_load_some(other + x * other_step + c, filters - c) : v_zero();
            for (ptrdiff_t tap = 0, met = x - size / 2; tap < size; tap++, met++)
                if ((size_t)met < (size_t)width)
                    sum += v_load_some(sums + ((met >> shift) * size + tap) * filters + c, filters - c);
            activate_registers(&act, &sum, 1);
            v_store_some(out + x * out_step + c, sum, filters - c);
        }
}

LITE_KERNEL(tap_sum) {
    const lite_stage *stage = &args->stage;
    float *sums = (float *)task->scratch;
    FOR_EACH_ROW(at, stage, task) {
        const float *other = lite_row(&stage->other, task, at.n, at.y);
        float *out = lite_row(&stage->out, task, at.n, at.y);
        sum_tap_rows(args, task, at, sums);
        if (args->kernel_size == 3)
            sum_tap_columns(args, sums, other, out, 3);
        else
            sum_tap_columns(args, sums, other, out, args->kernel_size);
        activate_memory(&args->activation, out, stage->out.width, stage->out.channels, stage->out.pixel_stride);
    }
    return 0;
}
