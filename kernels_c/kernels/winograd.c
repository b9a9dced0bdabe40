/* 3x3 convolution at stride 1 by Winograd's F(2,3) and F(4,3), with interpolation points 0, +-1, (+-2,) infinity.
 *
 * A block of tiles is transformed, multiplied by one GEMM for each of the (tile + 2)^2 positions in a tile,
 * and transformed back. lite_pack_winograd transforms the filters.
 *
 * On codes it is exact. The filters' transform is scaled to whole numbers, the sums wrap round, and a division
 * undoes the scale; ops/integer/kernels.py checks that the true sums are small enough for that.
 *
 * Arithmetic: float pairs */
#include "gemm.h"
#include "recode.h"

typedef struct {
    lite_stage stage; /* `other` is the residual; the granule is the tile size */
    lite_ref weights, bias;
#if SUMS_ARE_INTEGERS
    lite_ref zeros, table; /* as in narrow_conv.c */
#endif
    int64_t pad_left;
    int64_t block; /* the most tiles that are transformed at once */
    /* Scratch holds one row of zeros, then the transformed inputs, then the products. Strides count words. */
    int64_t input_stride, input_plane, product_stride, product_plane;
    gemm_blocking blocking;
#if SUMS_ARE_INTEGERS
    int64_t strip,
        strip_tiles; /* where in scratch the sums of neighbouring tiles wait for the epilogue, and how many */
    lite_recoding ending;
#else
    lite_activation activation;
#endif
} winograd_args;

#if SUMS_ARE_INTEGERS
typedef uint8_t input_value;
typedef vs input_vector;
typedef vu product_vector;
#define load_inputs(p, lanes) ((void)(lanes), v_shorts(p))
#define times_plus(a, factor, b) ((a) * (factor) + (b))
enum { LAST_PRODUCT_FACTOR = 4 }; /* what the last row of the filters' transform lacks, so that it fits 16 bits */

/* Divides a multiple of 4, or of 64 * 9. */
INLINE vf unscaled(vu sum, int tile) {
    const uint32_t inverse_of_9 = 0x38E38E39;
    return (vf)(tile == 2 ? (vi)sum >> 2 : (vi)(sum * inverse_of_9) >> 6);
}
#else
typedef float input_value;
typedef vf input_vector, product_vector;
#define load_inputs v_load_some
#define times_plus(a, factor, b) v_fma(a, v_set(factor), b)
#define unscaled(sum, tile) (sum)
enum { LAST_PRODUCT_FACTOR = 1 };
#endif

enum { MAX_TILE = 4, MAX_SPAN = MAX_TILE + 2 };

typedef struct {
    ptrdiff_t n, y, x; /* the top left output */
} tile_position;

INLINE void transform_input_line(const input_vector *d, input_vector *out, int tile) {
    if (tile == 2) {
        out[0] = d[0] - d[2], out[1] = d[1] + d[2], out[2] = d[2] - d[1], out[3] = d[3] - d[1];
        return;
    }
    input_vector even_1 = times_plus(d[2], -4, d[4]), odd_1 = times_plus(d[1], -4, d[3]);
    input_vector even_2 = d[4] - d[2], odd_2 = d[3] - d[1];
    out[0] = times_plus(d[0] - d[2], 4, even_2);
    out[1] = even_1 + odd_1;
    out[2] = even_1 - odd_1;
    out[3] = times_plus(odd_2, 2, even_2);
    out[4] = times_plus(odd_2, -2, even_2);
    out[5] = times_plus(odd_2, -4, d[5] - d[3]);
}

INLINE void transform_output_line(const product_vector *m, product_vector *out, int tile) {
    product_vector sum_1 = m[1] + m[2], difference_1 = m[1] - m[2];
    if (tile == 2) {
        out[0] = m[0] + sum_1, out[1] = difference_1 + m[3];
        return;
    }
    product_vector sum_2 = m[3] + m[4], difference_2 = m[3] - m[4];
    out[0] = m[0] + sum_1 + sum_2;
    out[1] = times_plus(difference_2, 2, difference_1);
    out[2] = times_plus(sum_2, 4, sum_1);
    out[3] = times_plus(difference_2, 8, difference_1) + m[5] * (int8_t)LAST_PRODUCT_FACTOR;
}

/* Stores whole vectors: the strides in scratch leave room for them. */
INLINE void transform_input_channels(const input_value *const *pixels, ptrdiff_t c, ptrdiff_t lanes, float *to,
                                     ptrdiff_t plane, int tile) {
    const int span = tile + 2;
    input_vector half[MAX_SPAN][MAX_SPAN], line[MAX_SPAN], result[MAX_SPAN];
    for (int y = 0; y < span; y++) {
        UNROLL
        for (int x = 0; x < span; x++) line[x] = load_inputs(pixels[y * span + x] + c, lanes);
        transform_input_line(line, half[y], tile);
    }
    for (int x = 0; x < span; x++) {
        UNROLL
        for (int y = 0; y < span; y++) line[y] = half[y][x];
        transform_input_line(line, result, tile);
        UNROLL
        for (int y = 0; y < span; y++) v_store(to + (y * span + x) * plane + c / PER_WORD, (vf)result[y]);
    }
}

INLINE void transform_input(const winograd_args *args, const lite_task *task, tile_position at, float *to, int tile) {
    const lite_image *in = &args->stage.in;
#if SUMS_ARE_INTEGERS
    const input_value *zeros = lite_address(task, args->zeros);
#else
    const input_value *zeros = (const float *)task->scratch;
#endif
    const input_value *pixels[MAX_SPAN * MAX_SPAN];
    for (int i = 0; i < tile + 2; i++) {
        ptrdiff_t y = at.y - args->stage.pad + i, x = at.x - args->pad_left;
        const input_value *row =
            y >= 0 && y < in->height ? (const void *)lite_row_of(in, task, at.n, y, sizeof *row) : NULL;
        for (int j = 0; j < tile + 2; j++, x++)
            pixels[i * (tile + 2) + j] = row && x >= 0 && x < in->width ? row + x * in->pixel_stride : zeros;
    }
    ptrdiff_t c = 0, channels = in->channels, plane = args->input_plane;
    if (SUMS_ARE_INTEGERS) channels = round_up(channels, PER_WORD * V_LANES);
    for (; c + PER_WORD * V_LANES <= channels; c += PER_WORD * V_LANES)
        transform_input_channels(pixels, c, V_LANES, to, plane, tile);
    if (!SUMS_ARE_INTEGERS && c < channels) transform_input_channels(pixels, c, channels - c, to, plane, tile);
}

/* Where one tile's outputs go. */
typedef struct {
    float *out[MAX_TILE];
    const float *residual[MAX_TILE], *bias;
    ptrdiff_t height, width, out_stride, residual_stride, plane;
    const lite_activation *activation;
} output_tile;

INLINE void transform_output_channels(const output_tile *t, const float *from, ptrdiff_t c, ptrdiff_t lanes, int tile) {
    const int span = tile + 2;
    product_vector half[MAX_SPAN][MAX_TILE], line[MAX_SPAN], outputs[MAX_TILE];
    vf result[MAX_TILE];
    for (int x = 0; x < span; x++) {
        UNROLL
        for (int y = 0; y < span; y++)
            line[y] = (product_vector)v_load_some(from + (y * span + x) * t->plane + c, lanes);
        transform_output_line(line, half[x], tile);
    }
    vf bias = t->bias ? v_load_some(t->bias + c, lanes) : v_zero();
    for (int y = 0; y < t->height; y++) {
        UNROLL
        for (int x = 0; x < span; x++) line[x] = half[x][y];
        line[1] += (product_vector)bias; /* this term enters every output with factor 1 */
        transform_output_line(line, outputs, tile);
        UNROLL
        for (int x = 0; x < tile; x++) result[x] = unscaled(outputs[x], tile);
        if (!SUMS_ARE_INTEGERS && t->residual[0]) {
            UNROLL
            for (int x = 0; x < tile; x++)
                if (x < t->width) result[x] += v_load_some(t->residual[y] + x * t->residual_stride + c, lanes);
        }
        if (!SUMS_ARE_INTEGERS) activate_registers(t->activation, result, tile);
        UNROLL
        for (int x = 0; x < tile; x++)
            if (x < t->width) v_store_some(t->out[y] + x * t->out_stride + c, result[x], lanes);
    }
}

#if SUMS_ARE_INTEGERS
/* The tile joins the strip, which goes to the epilogue when it is full, at the end of a row, or after the last tile. */
INLINE void transform_output(const winograd_args *args, const lite_task *task, tile_position at, const float *from,
                             lite_range filters, int tile, ptrdiff_t *waiting, int is_last) {
    const lite_stage *stage = &args->stage;
    ptrdiff_t stride = args->product_stride, row_stride = args->strip_tiles * tile * stride;
    float *strip = (float *)(task->scratch + args->strip);
    output_tile t = {.bias = lite_address(task, args->bias),
                     .height = smaller(tile, stage->out.height - at.y),
                     .width = tile,
                     .out_stride = stride,
                     .plane = args->product_plane};
    for (int y = 0; y < tile; y++) t.out[y] = strip + y * row_stride + *waiting * tile * stride;
    for (ptrdiff_t c = filters.begin; c < filters.end; c += V_LANES)
        transform_output_channels(&t, from, c, V_LANES, tile);
    if (++*waiting < args->strip_tiles && at.x + tile < stage->out.width && !is_last) return;
    ptrdiff_t x = at.x + tile - *waiting * tile, pixels = smaller(at.x + tile, stage->out.width) - x;
    for (int y = 0; y < t.height; y++) {
        recode_run run = {at.n, at.y + y, x, pixels, filters, strip + y * row_stride + filters.begin, stride};
        recode_pixels(&args->ending, args->table, stage, task, run);
    }
    *waiting = 0;
}
#else
INLINE void transform_output(const winograd_args *args, const lite_task *task, tile_position at, const float *from,
                             lite_range filters, int tile, ptrdiff_t *waiting, int is_last) {
    (void)waiting, (void)is_last;
    const lite_stage *stage = &args->stage;
    output_tile t; /* an initialiser would clear all of it, which shows in the time of a narrow layer */
    t.bias = lite_address(task, args->bias), t.residual[0] = NULL, t.activation = &args->activation;
    t.height = smaller(tile, stage->out.height - at.y), t.width = smaller(tile, stage->out.width - at.x);
    t.out_stride = stage->out.pixel_stride, t.residual_stride = stage->other.pixel_stride,
    t.plane = args->product_plane;
    for (int y = 0; y < t.height; y++) {
        t.out[y] = lite_row(&stage->out, task, at.n, at.y + y) + at.x * t.out_stride;
        if (stage->other.data >= 0)
            t.residual[y] = lite_row(&stage->other, task, at.n, at.y + y) + at.x * t.residual_stride;
    }
    ptrdiff_t c = filters.begin;
    for (; c + V_LANES <= filters.end; c += V_LANES) transform_output_channels(&t, from, c, V_LANES, tile);
    if (c < filters.end) transform_output_channels(&t, from, c, filters.end - c, tile);
    for (int y = 0; y < t.height; y++)
        activate_memory(t.activation, t.out[y] + filters.begin, t.width, filters.end - filters.begin, t.out_stride);
}
#endif

static void multiply_positions(const winograd_args *args, const float *weights, const float *inputs, float *products,
                               ptrdiff_t count, lite_range filters) {
    ptrdiff_t span = args->stage.granule + 2, depth = divide_up(args->stage.in.channels, PER_WORD);
    ptrdiff_t matrix_size = depth * round_up(args->stage.out.channels, V_LANES);
    gemm_problem problem = {.blocking = &args->blocking,
                            .depth = depth,
                            .columns = {filters.begin, round_up(filters.end, GEMM_COLUMN_STEP)},
                            .a_stride = args->input_stride,
                            .c_stride = args->product_stride,
                            .activation = NO_ACTIVATION};
    for (ptrdiff_t i = 0; i < span * span; i++) {
        problem.b = weights + i * matrix_size;
        problem.b_next = problem.b + matrix_size + filters.begin * depth;
        gemm(&problem, (gemm_run){inputs + i * args->input_plane, products + i * args->product_plane, NULL, count});
    }
}

static void next_tile(tile_position *at, const lite_image *out, int tile) {
    if ((at->x += tile) < out->width) return;
    at->x = 0;
    if ((at->y += tile) >= out->height) at->y = 0, at->n++;
}

/* How many rows of tiles lie above a row that is numbered through the batch. */
static ptrdiff_t tile_rows_before(ptrdiff_t row, ptrdiff_t height, int tile) {
    return row / height * divide_up(height, tile) + divide_up(row % height, tile);
}

INLINE void convolve(const winograd_args *args, const lite_task *task, int tile) {
    const lite_image *out = &args->stage.out;
    lite_range filters = lite_share(task, out->channels, args->blocking.panel);
    if (filters.begin == filters.end) return;
    float *zeros = (float *)task->scratch, *inputs = zeros + args->input_stride;
    float *products = inputs + (tile + 2) * (tile + 2) * args->input_plane;
    memset(zeros, 0, args->input_stride * sizeof(float));

    lite_cursor start = lite_first_row(&args->stage, task);
    tile_position at = {start.n, start.y, 0};
    ptrdiff_t left = divide_up(out->width, tile) * (tile_rows_before(task->end_row, out->height, tile) -
                                                    tile_rows_before(task->first_row, out->height, tile));
    ptrdiff_t block = round_up(divide_up(left, divide_up(left, args->block)), 4);
    for (; left > 0; left -= block) {
        ptrdiff_t count = smaller(block, left);
        tile_position ahead = at;
        for (ptrdiff_t i = 0; i < count; i++, next_tile(&ahead, out, tile))
            transform_input(args, task, ahead, inputs + i * args->input_stride, tile);
        multiply_positions(args, lite_address(task, args->weights), inputs, products, count, filters);
        for (ptrdiff_t i = 0, waiting = 0; i < count; i++, next_tile(&at, out, tile))
            transform_output(args, task, at, products + i * args->product_stride, filters, tile, &waiting,
                             i == count - 1);
    }
}

LITE_KERNEL(winograd) {
    if (args->stage.granule == 2)
        convolve(args, task, 2);
    else
        convolve(args, task, 4);
    return 0;
}
