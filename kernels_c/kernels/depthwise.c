/* Depthwise convolution, vectorised over channels. Weights are [kernel_height, kernel_width, channels].
 *
 * It also serves groups that fit in a vector. Each row of the kernel is then taken `group_size` times, and in turn t
 * channel c meets input c ^ t. Weights are [kernel_height, group_size, kernel_width, channels]. */
#include "activation.h"

typedef struct {
    lite_stage stage;
    lite_ref weights, bias;
    int64_t kernel_height, kernel_width, stride_x, pad_left, dilation_y, dilation_x, group_size;
    lite_activation activation;
} depthwise_args;

enum { MAX_TILE = 8, MAX_KERNEL_WIDTH = 7 };

/* One output row, with the rows of the kernel that fall on padding left out. */
typedef struct {
    const float **inputs;
    ptrdiff_t input_count;
    const float *weights, *bias;
    float *out;
    lite_range channels;
    ptrdiff_t weight_stride, in_stride, out_stride, in_width, pad_left, group_size;
    const lite_activation *activation;
} row_job;

INLINE vf load_channels(const float *p, int lanes) { return V_MASKS_ARE_FREE ? v_load_part(p, lanes) : v_load(p); }

/* Adds one kernel row to `tile` neighbouring outputs. Each input is loaded once and meets every weight that wants it.
 * Only the outer kernel_width / 2 inputs can lie in the padding. `turn` is NULL without groups. */
INLINE void add_kernel_row(vf *sums, const row_job *job, const float *in, const float *weights, int first_inside,
                           int end_inside, int lanes, const int *turn, int kernel_width, int stride, int tile) {
    vf taps[MAX_KERNEL_WIDTH];
    UNROLL
#if V_FEW_POINTERS
    for (int t = 0; t < kernel_width; t++, weights += job->weight_stride) {
        KEEP_POINTER(weights);
        taps[t] = load_channels(weights, lanes);
    }
#else
    for (int t = 0; t < kernel_width; t++) taps[t] = load_channels(weights + t * job->weight_stride, lanes);
#endif
    int span = (tile - 1) * stride + kernel_width;
    UNROLL
    for (int x = 0; x < span; x++, in += job->in_stride) {
        if (x < kernel_width / 2 && x < first_inside) continue;
        if (x >= span - kernel_width / 2 && x >= end_inside) continue;
        vf value = load_channels(in, lanes);
#if V_LANES > 4
        if (turn) value = v_permute(value, v_lane_numbers() ^ *turn);
#else
        (void)turn;
#endif
        UNROLL
        for (int t = 0; t < kernel_width; t++) {
            int i = (x - t) / stride;
            if (x >= t && (x - t) % stride == 0 && i < tile) sums[i] = v_accumulate(i, sums[i], value, taps[t]);
        }
    }
}

/* Computes outputs [x, end) of a row, `tile` at a time. The last four arguments must be constants. */
INLINE void depthwise_tiles(const row_job *shared, ptrdiff_t x, ptrdiff_t end, int has_groups, int kernel_width,
                            int stride, int tile) {
    const row_job job = *shared; /* a copy, which the stores below cannot alias */
    for (; x < end; x += tile) {
        ptrdiff_t left = x * stride - job.pad_left;
        int first_inside = -left, end_inside = job.in_width - left;
        for (ptrdiff_t next = job.channels.begin; next < job.channels.end; next += V_LANES) {
            /* Without masks, the last vector steps back and computes some channels again. */
            ptrdiff_t c = V_MASKS_ARE_FREE ? next : smaller(next, job.channels.end - V_LANES);
            int lanes = V_MASKS_ARE_FREE ? smaller(job.channels.end - c, V_LANES) : V_LANES;
            vf sums[MAX_TILE], bias = job.bias ? load_channels(job.bias + c, lanes) : v_zero();
            UNROLL
            for (int i = 0; i < tile; i++) sums[i] = bias;
#if V_FEW_POINTERS
            ptrdiff_t start = left * job.in_stride + c;
            KEEP_POINTER(start);
#define FIRST_INPUT(y) job.inputs[y] + start
#else
#define FIRST_INPUT(y) job.inputs[y] + left *job.in_stride + c
#endif
            for (ptrdiff_t y = 0; y < job.input_count; y++)
                add_kernel_row(sums, &job, FIRST_INPUT(y), job.weights + y * kernel_width * job.weight_stride + c,
                               first_inside, end_inside, lanes, has_groups ? &(int){y & (job.group_size - 1)} : NULL,
                               kernel_width, stride, tile);
            activate_registers(job.activation, sums, tile);
            float *out = job.out + x * job.out_stride + c;
            UNROLL
            for (int i = 0; i < tile; i++, out += job.out_stride) {
                if (V_MASKS_ARE_FREE)
                    v_store_part(out, sums[i], lanes);
                else
                    v_store(out, sums[i]);
            }
        }
    }
}

typedef void tile_function(const row_job *job, ptrdiff_t x, ptrdiff_t end);

#define DEFINE_TILE(kernel_width, stride, tile)                                                            \
    static void tiles_##kernel_width##_##stride##_##tile(const row_job *job, ptrdiff_t x, ptrdiff_t end) { \
        depthwise_tiles(job, x, end, 0, kernel_width, stride, tile);                                       \
    }
#define LIST_TILE(kernel_width, stride, tile) \
    [kernel_width / 2 - 1][stride - 1][tile - 1] = tiles_##kernel_width##_##stride##_##tile,
#define EACH_LENGTH(X, k, s) X(k, s, 1) X(k, s, 2) X(k, s, 3) X(k, s, 4) X(k, s, 5) X(k, s, 6) X(k, s, 7) X(k, s, 8)
#define EACH_TILE(X) \
    EACH_LENGTH(X, 3, 1) EACH_LENGTH(X, 3, 2) EACH_LENGTH(X, 5, 1) EACH_LENGTH(X, 5, 2) EACH_LENGTH(X, 7, 1)

EACH_TILE(DEFINE_TILE)

static tile_function *const tiles[MAX_KERNEL_WIDTH / 2][2][MAX_TILE] = {EACH_TILE(LIST_TILE)};

/* The tile functions for this convolution by length, or NULL where only any_row can compute it. */
static tile_function *const *find_tiles(const depthwise_args *args, lite_range channels) {
    ptrdiff_t width = args->kernel_width, half = width / 2, apart = args->dilation_x;
    ptrdiff_t span = (args->stage.out.width - 1) * args->stride_x + (width - 1) * apart + 1;
    ptrdiff_t padding = larger(args->pad_left, span - args->pad_left - args->stage.in.width);
    int has_plain_phases = apart == 1 || (args->stride_x == 1 && args->pad_left % apart == 0);
    if (width % 2 == 0 || width == 1 || width > MAX_KERNEL_WIDTH || args->stride_x > 2 || !has_plain_phases ||
        padding > half * apart || (!V_MASKS_ARE_FREE && channels.end - channels.begin < V_LANES))
        return NULL;
    tile_function *const *found = tiles[half - 1][args->stride_x - 1];
    return found[0] ? found : NULL;
}

/* Tiles whose lengths differ by at most one, the longer ones first. */
INLINE void tiled_row(tile_function *const *by_length, const row_job *job, unsigned width) {
    unsigned count = divide_up(width, MAX_TILE), length = width / count, split = width % count * (length + 1);
    if (split) by_length[length](job, 0, split);
    by_length[length - 1](job, split, width);
}

/* Every `apart`th output reads every `apart`th input, so each such phase is a row without dilation. */
static void dilated_row(tile_function *const *by_length, const row_job *whole, ptrdiff_t width, ptrdiff_t apart) {
    row_job job = *whole;
    job.in_stride *= apart, job.out_stride *= apart, job.pad_left /= apart;
    for (ptrdiff_t phase = 0; phase < smaller(apart, width); phase++, job.out += whole->out_stride) {
        job.in_width = divide_up(whole->in_width - phase, apart);
        tiled_row(by_length, &job, divide_up(width - phase, apart));
        for (ptrdiff_t y = 0; y < job.input_count; y++) job.inputs[y] += whole->in_stride;
    }
}

static void any_row(const depthwise_args *args, const row_job *job) {
    for (ptrdiff_t x = 0; x < args->stage.out.width; x++) {
        ptrdiff_t left = x * args->stride_x - job->pad_left, dilation = args->dilation_x;
        ptrdiff_t first_tap = divide_up(larger(-left, 0), dilation);
        ptrdiff_t end_tap = smaller(args->kernel_width, divide_up(larger(job->in_width - left, 0), dilation));
        for (ptrdiff_t c = job->channels.begin; c < job->channels.end; c += V_LANES) {
            ptrdiff_t lanes = job->channels.end - c;
            vf sum = job->bias ? v_load_some(job->bias + c, lanes) : v_zero();
            for (ptrdiff_t y = 0; y < job->input_count; y++) {
                const float *weights = job->weights + y * args->kernel_width * job->weight_stride + c;
                for (ptrdiff_t t = first_tap; t < end_tap; t++)
                    sum = v_fma(v_load_some(job->inputs[y] + (left + t * dilation) * job->in_stride + c, lanes),
                                v_load_some(weights + t * job->weight_stride, lanes), sum);
            }
            activate_registers(job->activation, &sum, 1);
            v_store_some(job->out + x * job->out_stride + c, sum, lanes);
        }
    }
}

INLINE void convolve(const depthwise_args *args, const lite_task *task, tile_function *const *for_groups) {
    const ptrdiff_t turns = for_groups ? args->group_size : 1;
    const lite_stage *stage = &args->stage;
    const float *weights = lite_address(task, args->weights);
    row_job job = {.inputs = (const float **)task->scratch,
                   .bias = lite_address(task, args->bias),
                   .channels = lite_share(task, stage->out.channels, 16),
                   .weight_stride = round_up(stage->out.channels, V_LANES),
                   .in_stride = stage->in.pixel_stride,
                   .out_stride = stage->out.pixel_stride,
                   .in_width = stage->in.width,
                   .pad_left = args->pad_left,
                   .group_size = turns,
                   .activation = &args->activation};
    tile_function *const *by_length = for_groups ? for_groups : find_tiles(args, job.channels);
    ptrdiff_t width = stage->out.width;

    FOR_EACH_ROW(at, stage, task) {
        job.input_count = 0;
        for (ptrdiff_t t = 0; t < args->kernel_height; t++) {
            ptrdiff_t y = at.y * stage->stride - stage->pad + t * args->dilation_y;
            if (y < 0 || y >= stage->in.height) continue;
            if (!job.input_count) job.weights = weights + t * turns * args->kernel_width * job.weight_stride;
            const float *row = lite_row(&stage->in, task, at.n, y);
            for (ptrdiff_t turn = 0; turn < turns; turn++) job.inputs[job.input_count++] = row;
        }
        job.out = lite_row(&stage->out, task, at.n, at.y);
        if (!by_length)
            any_row(args, &job);
        else if (args->dilation_x > 1)
            dilated_row(by_length, &job, width, args->dilation_x);
        else
            tiled_row(by_length, &job, width);
        activate_memory(job.activation, job.out + job.channels.begin, width, job.channels.end - job.channels.begin,
                        job.out_stride);
    }
}

LITE_KERNEL(depthwise) { return convolve(args, task, NULL), 0; }

typedef depthwise_args narrow_groups_args;

#define DEFINE_GROUP_TILE(kernel_width, stride, tile)                                           \
    static void group_tiles_##stride##_##tile(const row_job *job, ptrdiff_t x, ptrdiff_t end) { \
        depthwise_tiles(job, x, end, 1, kernel_width, stride, tile);                            \
    }
#define LIST_GROUP_TILE(kernel_width, stride, tile) [stride - 1][tile - 1] = group_tiles_##stride##_##tile,
#define EACH_GROUP_TILE(X) EACH_LENGTH(X, 3, 1) EACH_LENGTH(X, 3, 2)

/* For kernels 3 wide. Four lanes are filled by a small group as it is, so Python never asks those sets. */
#if V_LANES > 4
EACH_GROUP_TILE(DEFINE_GROUP_TILE)
#endif

LITE_KERNEL(narrow_groups) {
#if V_LANES > 4
    static tile_function *const group_tiles[2][MAX_TILE] = {EACH_GROUP_TILE(LIST_GROUP_TILE)};
    convolve(args, task, group_tiles[args->stride_x - 1]);
#else
    (void)args, (void)task;
#endif
    return V_LANES <= 4;
}
