/* Finishes a convolution of a nearest-upsampled map, whose products were made at the low resolution.
 *
 * `in` holds, for each low-resolution pixel, its product with each tap of the kernel: [tap row, tap column, filter].
 * An output is the sum, over the taps, of that tap's product at the pixel which the tap would have met. */
#include "activation.h"

typedef struct {
    lite_stage stage;    /* `other` is added to the sum */
    int64_t kernel_size; /* 1, 3 or 5 */
    int64_t shift;       /* the upsampling factor is 1 << shift */
    lite_activation activation;
} tap_sum_args;

enum { MAX_KERNEL_SIZE = 5 };

/* Adds `size` lines, and another if there is one. Taps that fall outside the map point at zeros. */
INLINE void add_lines(float *to, const float *const *lines, int size, const float *other, ptrdiff_t length,
                      const lite_activation *act) {
    for (ptrdiff_t i = 0; i < length; i += V_LANES) {
        vf sum = other ? v_load_some(other + i, length - i) : v_zero();
        UNROLL
        for (int tap = 0; tap < size; tap++) sum += v_load_some(lines[tap] + i, length - i);
        if (act) activate_registers(act, &sum, 1);
        v_store_some(to + i, sum, length - i);
    }
}

/* `size` must be a constant. Scratch holds a line of zeros, then [low-resolution pixel, tap column, filter]. */
INLINE void sum_taps(const tap_sum_args *args, const lite_task *task, int size) {
    const lite_stage *stage = &args->stage;
    const lite_activation act = args->activation; /* a copy, which stores cannot alias */
    const ptrdiff_t width = stage->out.width, filters = stage->out.channels, shift = args->shift;
    const ptrdiff_t other_step = stage->other.pixel_stride, out_step = stage->out.pixel_stride, length = size * filters;
    float *zeros = (float *)task->scratch, *sums = zeros + length;
    memset(zeros, 0, length * sizeof(float));

    FOR_EACH_ROW(at, stage, task) {
        const float *lines[MAX_KERNEL_SIZE];
        ptrdiff_t steps[MAX_KERNEL_SIZE];
        UNROLL
        for (int tap = 0; tap < size; tap++) {
            ptrdiff_t y = at.y - size / 2 + tap, is_inside = y >= 0 && y < stage->out.height;
            lines[tap] = is_inside ? lite_row(&stage->in, task, at.n, y >> shift) + tap * length : zeros;
            steps[tap] = is_inside * stage->in.pixel_stride;
        }
        for (ptrdiff_t x = 0; x < width >> shift; x++) {
            add_lines(sums + x * length, lines, size, NULL, length, NULL);
            UNROLL
            for (int tap = 0; tap < size; tap++) lines[tap] += steps[tap];
        }

        const float *other = lite_row(&stage->other, task, at.n, at.y);
        float *out = lite_row(&stage->out, task, at.n, at.y);
        for (ptrdiff_t x = 0; x < width; x++) {
            UNROLL
            for (int tap = 0; tap < size; tap++) {
                ptrdiff_t met = x - size / 2 + tap;
                lines[tap] = (size_t)met < (size_t)width ? sums + (met >> shift) * length + tap * filters : zeros;
            }
            if (other)
                add_lines(out + x * out_step, lines, size, other + x * other_step, filters, &act);
            else
                add_lines(out + x * out_step, lines, size, NULL, filters, &act);
        }
        activate_memory(&args->activation, out, width, filters, out_step);
    }
}

LITE_KERNEL(tap_sum) {
    if (args->kernel_size == 1)
        sum_taps(args, task, 1);
    else if (args->kernel_size == 3)
        sum_taps(args, task, 3);
    else
        sum_taps(args, task, 5);
    return 0;
}
