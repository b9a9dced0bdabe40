/* Depthwise convolution of codes. A word holds the same channel of neighbouring rows, so one dot product applies
 * several rows of a kernel's column. Weights are words too: [rows of words, kernel_width, channels].
 *
 * Arithmetic: pairs quads */
#include "recode.h"

typedef struct {
    lite_stage stage;                     /* `other` is the residual */
    lite_ref weights, bias, zeros, table; /* as in narrow_conv.c */
    int64_t kernel_height, kernel_width, stride_x, pad_left, dilation_y, dilation_x;
    /* Scratch holds a pointer for each row of the kernel, a row of padding, and the sums of `block_pixels` pixels. */
    int64_t padding, sums, block_pixels;
    lite_recoding ending;
} code_depthwise_args;

enum { LONG_TILE = 7, SHORT_TILE = 2, MAX_KERNEL_SIZE = 7 };

/* One output row. */
typedef struct {
    const uint8_t **inputs, *zeros;
    const float *weights, *bias;
    lite_range channels;
    ptrdiff_t weight_stride, in_stride, in_width, pad_left, sum_stride;
} row_job;

INLINE vf weave_padding(const row_job *job, ptrdiff_t c, int count) {
    const uint8_t *rows[4] = {job->zeros, job->zeros, job->zeros, job->zeros};
    return v_weave(rows, c, count);
}

/* Adds `count` rows of the kernel to `tile` neighbouring outputs. Only the outer size / 2 inputs can be padding. */
INLINE void add_kernel_rows(vf *sums, const row_job *job, int first_row, int count, ptrdiff_t left, ptrdiff_t c,
                            int size, int stride, int tile) {
    vf taps[MAX_KERNEL_SIZE];
    const uint8_t *rows[PER_WORD];
    const float *weights = job->weights + first_row / PER_WORD * size * job->weight_stride + c;
    UNROLL
    for (int t = 0; t < size; t++, weights += job->weight_stride) {
        KEEP_POINTER(weights);
        taps[t] = v_load(weights);
    }
    UNROLL
    for (int i = 0; i < count; i++) rows[i] = job->inputs[first_row + i];
    int span = (tile - 1) * stride + size;
    ptrdiff_t at = left * job->in_stride + c;
    UNROLL
    for (int x = 0; x < span; x++, at += job->in_stride) {
        KEEP_POINTER(at);
        int is_padding = (x < size / 2 && left + x < 0) || (x >= span - size / 2 && left + x >= job->in_width);
        vf value = __builtin_expect(is_padding, 0) ? weave_padding(job, c, count) : v_weave(rows, at, count);
        UNROLL
        for (int t = 0; t < size; t++) {
            int i = (x - t) / stride;
            if (x >= t && (x - t) % stride == 0 && i < tile) sums[i] = v_dot(i, sums[i], value, taps[t]);
        }
    }
}

/* The sums of `pixels` outputs from `first` on, which are at least `tile`. The last tile steps back to fit. */
INLINE void depthwise_tiles(const row_job *shared, float *block, ptrdiff_t first, ptrdiff_t pixels, int size,
                            int stride, int tile) {
    const row_job job = *shared; /* a copy, which the stores below cannot alias */
    for (ptrdiff_t next = 0; next < pixels; next += tile) {
        ptrdiff_t x = smaller(next, pixels - tile), left = (first + x) * stride - job.pad_left;
        for (ptrdiff_t c = job.channels.begin; c < job.channels.end; c += V_LANES) {
            vf sums[LONG_TILE];
            UNROLL
            for (int i = 0; i < tile; i++) sums[i] = v_load(job.bias + c);
            for (int y = 0; y + PER_WORD <= size; y += PER_WORD)
                add_kernel_rows(sums, &job, y, PER_WORD, left, c, size, stride, tile);
            add_kernel_rows(sums, &job, size - size % PER_WORD, size % PER_WORD, left, c, size, stride, tile);
            float *to = block + x * job.sum_stride + c - job.channels.begin;
            UNROLL
            for (int i = 0; i < tile; i++, to += job.sum_stride) {
                KEEP_POINTER(to);
                v_store(to, sums[i]);
            }
        }
    }
}

typedef void tile_function(const row_job *job, float *block, ptrdiff_t first, ptrdiff_t pixels);

#define DEFINE_TILE(size, stride, tile)                                                             \
    static void tiles_##size##_##stride##_##tile(const row_job *job, float *block, ptrdiff_t first, \
                                                 ptrdiff_t pixels) {                                \
        depthwise_tiles(job, block, first, pixels, size, stride, tile);                             \
    }
#define LIST_TILE(size, stride, tile) [size / 2 - 1][stride - 1][tile == LONG_TILE] = tiles_##size##_##stride##_##tile,
#define EACH_LENGTH(X, size, stride) X(size, stride, SHORT_TILE) X(size, stride, LONG_TILE)
#define EACH_TILE(X) \
    EACH_LENGTH(X, 3, 1) EACH_LENGTH(X, 3, 2) EACH_LENGTH(X, 5, 1) EACH_LENGTH(X, 5, 2) EACH_LENGTH(X, 7, 1)

EACH_TILE(DEFINE_TILE)

static tile_function *const tiles[MAX_KERNEL_SIZE / 2][2][2] = {EACH_TILE(LIST_TILE)};

/* NULL where only any_pixels can compute the convolution. */
static tile_function *const *find_tiles(const code_depthwise_args *args) {
    ptrdiff_t size = args->kernel_width, half = size / 2;
    ptrdiff_t pad_right = (args->stage.out.width - 1) * args->stride_x + size - args->pad_left - args->stage.in.width;
    if (size != args->kernel_height || size % 2 == 0 || size == 1 || size > MAX_KERNEL_SIZE || args->stride_x > 2 ||
        args->dilation_x > 1 || args->pad_left > half || pad_right > half)
        return NULL;
    tile_function *const *found = tiles[half - 1][args->stride_x - 1];
    return found[0] ? found : NULL;
}

static void any_pixels(const code_depthwise_args *args, const row_job *job, float *block, ptrdiff_t first,
                       ptrdiff_t pixels) {
    for (ptrdiff_t x = first; x < first + pixels; x++, block += job->sum_stride)
        for (ptrdiff_t c = job->channels.begin; c < job->channels.end; c += V_LANES) {
            vf sum = v_load(job->bias + c), padding = weave_padding(job, c, PER_WORD);
            const float *weights = job->weights + c;
            for (ptrdiff_t y = 0; y < args->kernel_height; y += PER_WORD)
                for (ptrdiff_t t = 0; t < args->kernel_width; t++, weights += job->weight_stride) {
                    ptrdiff_t column = x * args->stride_x - job->pad_left + t * args->dilation_x;
                    int is_inside = column >= 0 && column < job->in_width;
                    vf value = is_inside ? v_weave(job->inputs + y, column * job->in_stride + c, PER_WORD) : padding;
                    sum = v_dot(0, sum, value, v_load(weights));
                }
            v_store(block + c - job->channels.begin, sum);
        }
}

LITE_KERNEL(code_depthwise) {
    const lite_stage *stage = &args->stage;
    row_job job = {.inputs = (const uint8_t **)task->scratch,
                   .zeros = lite_address(task, args->zeros),
                   .weights = lite_address(task, args->weights),
                   .bias = lite_address(task, args->bias),
                   .channels = lite_share(task, stage->out.channels, CODES_AT_ONCE),
                   .weight_stride = round_up(stage->out.channels, V_LANES),
                   .in_stride = stage->in.pixel_stride,
                   .in_width = stage->in.width,
                   .pad_left = args->pad_left,
                   .sum_stride = round_up(stage->out.channels, CODES_AT_ONCE) | CODES_AT_ONCE};
    if (job.channels.begin == job.channels.end) return 0;
    uint8_t *padding = NULL;
    float *block = (float *)(task->scratch + args->sums);
    tile_function *const *by_length = find_tiles(args);
    FOR_EACH_ROW(at, stage, task) {
        for (ptrdiff_t t = 0; t < round_up(args->kernel_height, PER_WORD); t++) {
            ptrdiff_t y = at.y * stage->stride - stage->pad + smaller(t, args->kernel_height - 1) * args->dilation_y;
            int is_inside = y >= 0 && y < stage->in.height;
            if (!is_inside && !padding) {
                padding = (uint8_t *)task->scratch + args->padding;
                fill_codes(padding, job.in_stride, job.in_width, job.zeros, stage->in.channels);
            }
            job.inputs[t] = is_inside ? (const uint8_t *)lite_row_of(&stage->in, task, at.n, y, 1) : padding;
        }
        for (ptrdiff_t x = 0, pixels; x < stage->out.width; x += pixels) {
            /* The last block takes in a remainder that is shorter than a tile. */
            pixels = stage->out.width - x < args->block_pixels + LONG_TILE ? stage->out.width - x : args->block_pixels;
            if (by_length && pixels >= SHORT_TILE)
                by_length[pixels >= LONG_TILE](&job, block, x, pixels);
            else
                any_pixels(args, &job, block, x, pixels);
            recode_pixels(&args->ending, args->table, stage, task,
                          (recode_run){at.n, at.y, x, pixels, job.channels, block, job.sum_stride});
        }
    }
    return 0;
}
