/* Max and average pooling, with Paddle's windows. */
#include <float.h>

#include "kernel.h"

typedef struct {
    lite_stage stage;
    int64_t kernel_width, stride_x, pad_left;
    int64_t is_max, adaptive, exclusive;
} pool2d_args;

typedef struct {
    ptrdiff_t begin, end;
    ptrdiff_t divisor; /* what this axis contributes to the count that an average divides by */
} window;

INLINE window window_at(const pool2d_args *args, ptrdiff_t i, ptrdiff_t in_size, ptrdiff_t out_size, ptrdiff_t kernel,
                        ptrdiff_t stride, ptrdiff_t pad) {
    if (args->adaptive) {
        ptrdiff_t begin = (int64_t)i * in_size / out_size, end = ((int64_t)(i + 1) * in_size - 1) / out_size + 1;
        return (window){begin, end, end - begin};
    }
    ptrdiff_t begin = i * stride - pad, end = smaller(begin + kernel, in_size + pad);
    window inside = {larger(begin, 0), smaller(end, in_size), end - begin};
    if (args->exclusive) inside.divisor = inside.end - inside.begin;
    return inside;
}

/* One output pixel's `vectors` vectors from channel `c` on. Several at once hide the latency and the loops. */
INLINE void pool_channels(const float *const *rows, ptrdiff_t row_count, window columns, ptrdiff_t stride, ptrdiff_t c,
                          float divisor, float *out, int is_max, int vectors, ptrdiff_t lanes) {
    vf results[4];
    UNROLL
    for (int j = 0; j < vectors; j++) results[j] = v_set(is_max ? -FLT_MAX : 0);
    for (ptrdiff_t y = 0; y < row_count; y++)
        for (ptrdiff_t x = columns.begin; x < columns.end; x++) {
            UNROLL
            for (int j = 0; j < vectors; j++) {
                vf value = v_load_some(rows[y] + x * stride + c + j * V_LANES, lanes);
                results[j] = is_max ? v_max(results[j], value) : results[j] + value;
            }
        }
    UNROLL
    for (int j = 0; j < vectors; j++)
        v_store_some(out + c + j * V_LANES, is_max ? results[j] : results[j] * (1 / divisor), lanes);
}

INLINE void pool_rows(const pool2d_args *args, const lite_task *task, int is_max) {
    const lite_stage *stage = &args->stage;
    const float **rows = (const float **)task->scratch;
    lite_range channels = lite_share(task, stage->out.channels, 16);
    ptrdiff_t stride = stage->in.pixel_stride;
    FOR_EACH_ROW(at, stage, task) {
        window v = window_at(args, at.y, stage->in.height, stage->out.height, stage->extent, stage->stride, stage->pad);
        ptrdiff_t row_count = v.end - v.begin;
        for (ptrdiff_t i = 0; i < row_count; i++) rows[i] = lite_row(&stage->in, task, at.n, v.begin + i);
        float *out = lite_row(&stage->out, task, at.n, at.y);
        for (ptrdiff_t x = 0; x < stage->out.width; x++, out += stage->out.pixel_stride) {
            window h = window_at(args, x, stage->in.width, stage->out.width, args->kernel_width, args->stride_x,
                                 args->pad_left);
            float divisor = (float)v.divisor * (float)h.divisor;
            ptrdiff_t c = channels.begin;
            for (; c + 4 * V_LANES <= channels.end; c += 4 * V_LANES)
                pool_channels(rows, row_count, h, stride, c, divisor, out, is_max, 4, V_LANES);
            if (c + 3 * V_LANES <= channels.end)
                pool_channels(rows, row_count, h, stride, c, divisor, out, is_max, 3, V_LANES), c += 3 * V_LANES;
            for (; c < channels.end; c += V_LANES)
                pool_channels(rows, row_count, h, stride, c, divisor, out, is_max, 1, channels.end - c);
        }
    }
}

LITE_KERNEL(pool2d) {
    if (args->is_max)
        pool_rows(args, task, 1);
    else
        pool_rows(args, task, 0);
    return 0;
}
