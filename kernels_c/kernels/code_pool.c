/* Max pooling of codes, whose order is that of their values. A window that holds no pixel gives the lowest code. */
#include "../simd/words.h"
#include "kernel.h"

typedef struct {
    lite_stage stage;
    int64_t kernel_width, stride_x, pad_left;
} code_pool_args;

/* `size` channels of one output, of which `count` are stored. It must be a constant: compilers make vectors of this. */
INLINE void pool_codes(uint8_t *out, const uint8_t *column, ptrdiff_t columns, ptrdiff_t stride, int size, int count) {
    uint8_t largest[4 * V_LANES] = {0};
    for (; columns > 0; columns--, column += stride)
        for (int i = 0; i < size; i++) largest[i] = largest[i] > column[i] ? largest[i] : column[i];
    if (size == CODES_AT_ONCE)
        v_store_codes(out, v_load_codes(largest), count);
    else
        memcpy(out, largest, size);
}

LITE_KERNEL(code_pool) {
    const lite_stage *stage = &args->stage;
    lite_range channels = lite_share(task, stage->out.channels, CODES_AT_ONCE);
    ptrdiff_t count = channels.end - channels.begin, padded = round_up(count, CODES_AT_ONCE);
    ptrdiff_t in_stride = stage->in.pixel_stride, in_width = stage->in.width;
    uint8_t *restrict columns = (uint8_t *)task->scratch; /* each input column's maximum over the window's rows */
    FOR_EACH_ROW(at, stage, task) {
        ptrdiff_t top = at.y * stage->stride - stage->pad;
        memset(columns, 0, in_width * padded);
        for (ptrdiff_t y = larger(top, 0); y < smaller(top + stage->extent, stage->in.height); y++) {
            const uint8_t *restrict in = (const uint8_t *)lite_row_of(&stage->in, task, at.n, y, 1) + channels.begin;
            ptrdiff_t runs = in_stride == padded ? 1 : in_width, length = in_width / runs * padded;
            for (ptrdiff_t run = 0; run < runs; run++)
                for (ptrdiff_t i = 0, first = run * padded; i < length; i++)
                    columns[first + i] =
                        in[run * in_stride + i] > columns[first + i] ? in[run * in_stride + i] : columns[first + i];
        }
        uint8_t *out = (uint8_t *)lite_row_of(&stage->out, task, at.n, at.y, 1) + channels.begin;
        for (ptrdiff_t x = 0, width = stage->out.width; x < width; x++, out += stage->out.pixel_stride) {
            ptrdiff_t left = x * args->stride_x - args->pad_left, end = smaller(left + args->kernel_width, in_width);
            ptrdiff_t begin = larger(left, 0), c = 0;
            const uint8_t *first = columns + begin * padded;
            for (; V_LANES > 4 && c + 4 * V_LANES <= count; c += 4 * V_LANES)
                pool_codes(out + c, first + c, end - begin, padded, 4 * V_LANES, 4 * V_LANES);
            for (; c < count; c += CODES_AT_ONCE)
                pool_codes(out + c, first + c, end - begin, padded, CODES_AT_ONCE, smaller(count - c, CODES_AT_ONCE));
        }
    }
    return 0;
}
