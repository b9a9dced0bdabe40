/* Convolution on the GEMM core with operands of 8 or 16 bits. Like conv.c it reads a padded copy of a few rows, and
 * making that copy also converts them. Integer sums that the tiles do not recode pass through a block in scratch.
 *
 * Arithmetic: pairs quads small_quads bf16 fp16 */
#include "gemm.h"
#include "recode.h"

typedef struct {
    lite_stage stage; /* `other` is the residual */
    lite_ref weights, bias;
    lite_ref zeros, table; /* integers: a pixel of the codes that stand for zero, and the epilogue's table */
    lite_ref gate;         /* floats: [batch, channels] factors for the input, or none */
    int64_t kernel_height, stride_x, pad_left, dilation_y, groups;
    /* A row of the kernel is `runs` runs of `run_words` words, which begin `run_stride` words apart. */
    int64_t runs, run_words, run_stride;
    /* The copy, in scratch after the offsets. Its rows are `span` pixels wide; the strides count operands.
     * With no rows, the input is in that form already, and is read in place. */
    int64_t patch_rows, span, patch_row_stride, patch_pixel_stride, patch_group_stride;
    int64_t sums, block_pixels, block_columns; /* integers: where in scratch the block is, and its size */
    int64_t workspace;                         /* where in scratch sparse_gemm may work, or -1 */
    gemm_blocking blocking;
#if SUMS_ARE_INTEGERS
    lite_recoding ending;
#else
    lite_activation activation;
#endif
} narrow_conv_args;

enum { OPERAND_SIZE = 4 / PER_WORD, INPUT_SIZE = SUMS_ARE_INTEGERS ? 1 : 4 };

/* Converts `count` inputs, and may write up to a vector past them. Floats are followed by zeros. */
INLINE void convert(char *to, const char *from, ptrdiff_t count) {
#if LITE_ARITHMETIC == LITE_PAIRS
    for (ptrdiff_t i = 0; i < count; i += 2 * V_LANES)
        *(vs_unaligned *)(to + 2 * i) = v_shorts((const uint8_t *)from + i);
#elif OPERANDS_ARE_BYTES
    if (!V_CODE_OFFSET && count > 8 * CODES_AT_ONCE)
        memcpy(to, from, count);
    else
        for (ptrdiff_t i = 0; i < count; i += CODES_AT_ONCE)
            v_store_codes((uint8_t *)to + i, v_load_codes((const uint8_t *)from + i) ^ V_CODE_OFFSET, CODES_AT_ONCE);
#else
    ptrdiff_t i = 0;
#if LITE_ARITHMETIC == LITE_BF16
    for (; i + 2 * V_LANES <= count; i += 2 * V_LANES)
        v_store((float *)(to + 2 * i),
                v_halves(v_load((const float *)from + i), v_load((const float *)from + i + V_LANES)));
#endif
    for (; i < count; i += V_LANES) v_store_halves(to + 2 * i, v_load_some((const float *)from + i, count - i));
#endif
}

/* Returns where the next pixel goes. Each conversion mends what the one before wrote too far. */
static char *convert_pixels(const narrow_conv_args *args, char *to, const char *from, ptrdiff_t from_stride,
                            ptrdiff_t pixels) {
    ptrdiff_t channels = args->stage.in.channels, to_stride = args->patch_pixel_stride;
    ptrdiff_t groups = to_stride == channels ? 1 : args->groups, size = channels / groups;
    char *end = to + pixels * to_stride * OPERAND_SIZE;
    if (groups == 1 && from_stride == to_stride && (SUMS_ARE_INTEGERS || size == to_stride))
        convert(to, from, (pixels - 1) * to_stride + size);
    else if (groups == 1)
        for (; to < end; to += to_stride * OPERAND_SIZE, from += from_stride * INPUT_SIZE) convert(to, from, size);
    else
        for (; to < end; from += from_stride * INPUT_SIZE)
            for (ptrdiff_t c = 0; c < channels; c += size, to += args->patch_group_stride * OPERAND_SIZE)
                convert(to, from + c * INPUT_SIZE, size);
    return end;
}

#if !SUMS_ARE_INTEGERS
/* Multiplies by a gate on the way. There is one group. */
static char *convert_gated(const narrow_conv_args *args, char *to, const float *from, const float *gate,
                           ptrdiff_t pixels) {
    const ptrdiff_t channels = args->stage.in.channels, from_stride = args->stage.in.pixel_stride;
    const ptrdiff_t to_stride = args->patch_pixel_stride * OPERAND_SIZE;
    for (; pixels > 0; pixels--, to += to_stride, from += from_stride)
        for (ptrdiff_t c = 0; c < channels; c += V_LANES)
            v_store_halves(to + 2 * c, v_load_some(from + c, channels - c) * v_load_some(gate + c, channels - c));
    return to;
}
#endif

static char *pad_pixels(const narrow_conv_args *args, const lite_task *task, char *to, ptrdiff_t pixels) {
    if (!pixels) return to;
    if (SUMS_ARE_INTEGERS) return convert_pixels(args, to, lite_address(task, args->zeros), 0, pixels);
    ptrdiff_t bytes = pixels * args->patch_pixel_stride * OPERAND_SIZE;
    return (char *)memset(to, 0, bytes) + bytes;
}

static void fill_patch(const narrow_conv_args *args, const lite_task *task, lite_cursor at, ptrdiff_t rows,
                       char *patch) {
    const lite_stage *stage = &args->stage;
    const lite_image *in = &stage->in;
    ptrdiff_t before = smaller(args->pad_left, args->span), inside = smaller(in->width, args->span - before);
    for (ptrdiff_t i = 0; i < (rows - 1) * stage->stride + stage->extent;
         i++, patch += args->patch_row_stride * OPERAND_SIZE) {
        ptrdiff_t y = at.y * stage->stride - stage->pad + i;
        if (stage->extent < stage->stride && (unsigned)i % (unsigned)stage->stride >= stage->extent) continue;
        if (y < 0 || y >= in->height || !inside) {
            pad_pixels(args, task, patch, args->span);
            continue;
        }
        char *to = pad_pixels(args, task, patch, before);
        const void *row = lite_row_of(in, task, at.n, y, INPUT_SIZE);
#if !SUMS_ARE_INTEGERS
        const float *gate = lite_address(task, args->gate);
        if (gate)
            to = convert_gated(args, to, row, gate + at.n * in->channels, inside);
        else
#endif
            to = convert_pixels(args, to, row, in->pixel_stride, inside);
        pad_pixels(args, task, to, args->span - before - inside);
    }
}

/* NULL when the depth is one run. */
static const int32_t *fill_offsets(const narrow_conv_args *args, int32_t *offsets) {
    if (args->kernel_height == 1 && args->runs == 1) return NULL;
    int32_t *next = offsets, words = args->run_words;
    for (ptrdiff_t y = 0; y < args->kernel_height; y++)
        for (ptrdiff_t run = 0; run < args->runs; run++, next += words) {
            int32_t first = y * args->dilation_y * args->patch_row_stride / PER_WORD + run * args->run_stride;
            for (int32_t k = 0; k < words; k++) next[k] = first + k;
        }
    return offsets;
}

/* Some of the output pixels that a patch serves, which may begin and end in the middle of a row. */
typedef struct {
    const float *patch; /* at the group's channels */
    lite_cursor at;     /* the patch's first output row */
    ptrdiff_t row, x, pixels;
    ptrdiff_t first_filter, filters;
} pixel_block;

#define FOR_EACH_RUN(block, width)                                    \
    for (ptrdiff_t done = 0, row = (block).row, x = (block).x, count; \
         (count = smaller((block).pixels - done, (width) - x)) > 0; done += count, row++, x = 0)

static void multiply_block(const narrow_conv_args *args, const lite_task *task, const gemm_problem *p,
                           pixel_block block) {
    const lite_stage *stage = &args->stage;
    ptrdiff_t row_words = stage->stride * args->patch_row_stride / PER_WORD;
    gemm_queue queue;
    gemm_begin(&queue, p, block.pixels);
#if SUMS_ARE_INTEGERS
    if (!(TILES_CAN_RECODE && p->recoding)) {
        float *sums = (float *)(task->scratch + args->sums);
        FOR_EACH_RUN (block, stage->out.width)
            gemm_add(&queue, (gemm_run){block.patch + row * row_words + x * p->a_stride, sums + done * p->c_stride,
                                        NULL, count});
        gemm_flush(&queue);
        lite_range filters = {block.first_filter, block.first_filter + block.filters};
        FOR_EACH_RUN (block, stage->out.width) {
            recode_run run = {block.at.n, block.at.y + row, x, count, filters, sums + done * p->c_stride, p->c_stride};
            recode_pixels(&args->ending, args->table, stage, task, run);
        }
        return;
    }
#endif
    FOR_EACH_RUN (block, stage->out.width) {
        const char *residual = lite_row_of(&stage->other, task, block.at.n, block.at.y + row, INPUT_SIZE);
        char *out = lite_row_of(&stage->out, task, block.at.n, block.at.y + row, INPUT_SIZE);
        ptrdiff_t first = block.first_filter * INPUT_SIZE;
        gemm_add(&queue,
                 (gemm_run){block.patch + row * row_words + x * p->a_stride, (float *)(out + first) + x * p->c_stride,
                            residual ? (const float *)(residual + first) + x * p->addend_stride : NULL, count});
    }
    gemm_flush(&queue);
}

static void multiply_patch(const narrow_conv_args *args, const lite_task *task, gemm_problem *p, lite_cursor at,
                           ptrdiff_t rows, const float *patch) {
    ptrdiff_t filters = args->stage.out.channels / args->groups, padded = round_up(filters, V_LANES);
    ptrdiff_t width = args->stage.out.width, pixels = rows * width;
    ptrdiff_t step = pixels, block_columns = padded;
    const int has_block = SUMS_ARE_INTEGERS && !p->recoding;
    if (has_block) {
        step = round_up(divide_up(pixels, divide_up(pixels, args->block_pixels)), GEMM_ROWS_2);
        block_columns = args->block_columns;
    }
    const float *weights = lite_address(task, args->weights), *bias = lite_address(task, args->bias);
    lite_range groups = {0, 1}, columns = {0, filters};
    if (args->groups > 1)
        groups = lite_share(task, args->groups, 1);
    else
        columns = lite_share(task, filters, args->blocking.panel);

    for (ptrdiff_t group = groups.begin; group < groups.end; group++)
        for (ptrdiff_t first = 0; first < pixels; first += step) {
            pixel_block block = {patch + group * args->patch_group_stride / PER_WORD,
                                 at,
                                 first / width,
                                 first % width,
                                 smaller(step, pixels - first),
                                 0,
                                 0};
            for (ptrdiff_t column = columns.begin; column < columns.end; column += block_columns) {
                block.first_filter = group * filters + column;
                block.filters = smaller(block_columns, columns.end - column);
                /* The block of sums has room for whole vectors. */
                p->columns.end = has_block ? round_up(block.filters, GEMM_COLUMN_STEP) : block.filters;
                p->b = weights + (group * padded + column) * p->depth;
                p->bias = bias ? bias + block.first_filter : NULL;
                if (p->recoding)
                    p->table =
                        (const float *)lite_address(task, args->table) + block.first_filter * p->recoding->channel_step;
                multiply_block(args, task, p, block);
            }
        }
}

#if SUMS_ARE_INTEGERS
/* The usual endings need no block of sums. */
static void recode_in_tiles(const narrow_conv_args *args, gemm_problem *p) {
    const lite_recoding *how = &args->ending;
    ptrdiff_t out_stride = args->stage.out.pixel_stride, residual_stride = args->stage.other.pixel_stride;
    if (!how->writes_codes || how->residual_kind == FROM_FLOATS || curve_of(how) > CURVE_GATE ||
        p->depth > args->blocking.depth_block || out_stride % PER_WORD || residual_stride % PER_WORD)
        return;
    p->recoding = how, p->c_stride = out_stride / PER_WORD, p->addend_stride = residual_stride / PER_WORD;
}
#endif

LITE_KERNEL(narrow_conv) {
    const lite_stage *stage = &args->stage;
    gemm_problem problem = {
        .blocking = &args->blocking,
        .depth = args->kernel_height * args->runs * args->run_words,
        .offsets = fill_offsets(args, (int32_t *)task->scratch),
        .a_stride = args->stride_x * args->patch_pixel_stride / PER_WORD,
#if SUMS_ARE_INTEGERS
        .c_stride = args->block_columns,
        .activation = NO_ACTIVATION,
#else
        .c_stride = stage->out.pixel_stride,
        .addend_stride = stage->other.pixel_stride,
        .activation = &args->activation,
        .workspace = args->workspace < 0 ? NULL : task->scratch + args->workspace,
#endif
    };
#if SUMS_ARE_INTEGERS
    if (TILES_CAN_RECODE) recode_in_tiles(args, &problem);
#endif
    float *patch = (float *)task->scratch + round_up(problem.depth, 16);
    for (lite_cursor at = lite_first_row(stage, task); at.left > 0;) { /* within one image at a time */
        ptrdiff_t rows = smaller(at.left, stage->out.height - at.y);
        if (args->patch_rows) {
            rows = smaller(rows, args->patch_rows);
            fill_patch(args, task, at, rows, (char *)patch);
        } else {
            ptrdiff_t ring = stage->in.ring, y = at.y * stage->stride;
            if (ring) rows = smaller(rows, divide_up(ring - y % ring, stage->stride));
            patch = (float *)lite_row_of(&stage->in, task, at.n, y, INPUT_SIZE);
        }
        multiply_patch(args, task, &problem, at, rows, patch);
        lite_advance(&at, stage, rows);
    }
    return 0;
}
