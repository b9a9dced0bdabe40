/* Convolution as a GEMM whose rows are output pixels. No patch matrix is built: a pointwise convolution reads its
 * input in place, and any other reads a padded copy of a few rows through a table of offsets. */
#include "gemm.h"

typedef struct {
    lite_stage stage; /* `other` is the residual */
    lite_ref weights, bias;
    lite_ref input_gate, output_gate; /* [batch, channels] factors, which are applied to a copy of the weights */
    int64_t kernel_height, kernel_width, stride_x, pad_left, dilation_y, dilation_x, groups;
    /* The padded copy, in scratch after the offsets. With no rows, the input is read in place. */
    int64_t patch_rows, patch_row_stride, patch_pixel_stride, patch_channel_stride;
    int64_t gated_weights; /* where in scratch that copy goes, with the bias after it, or -1 */
    int64_t workspace;     /* where in scratch sparse_gemm may work, or -1 */
    gemm_blocking blocking;
    lite_activation activation;
} conv_args;

static ptrdiff_t depth_of(const conv_args *args) {
    return args->stage.in.channels / args->groups * args->kernel_height * args->kernel_width;
}

static void apply_gates(const conv_args *args, const lite_task *task, ptrdiff_t image, gemm_problem *p) {
    const float *inputs = lite_address(task, args->input_gate), *outputs = lite_address(task, args->output_gate);
    ptrdiff_t channels = args->stage.in.channels, filters = args->stage.out.channels;
    float *weights = (float *)(task->scratch + args->gated_weights);
    float *bias = weights + p->depth * round_up(filters, V_LANES);
    for (ptrdiff_t first = p->columns.begin; first < p->columns.end; first += args->blocking.panel) {
        ptrdiff_t width = round_up(smaller(args->blocking.panel, filters - first), V_LANES);
        for (ptrdiff_t j = 0; j < width; j += V_LANES) {
            ptrdiff_t column = first + j, lanes = filters - column, at = first * p->depth + j;
            vf factor = outputs ? v_load_some(outputs + image * filters + column, lanes) : v_set(1);
            if (p->bias) v_store_some(bias + column, v_load_some(p->bias + column, lanes) * factor, lanes);
            for (ptrdiff_t k = 0; k < p->depth; k += channels)
                for (ptrdiff_t c = 0; c < channels; c++, at += width)
                    v_store(weights + at,
                            v_load(p->b + at) * (inputs ? factor * inputs[image * channels + c] : factor));
        }
    }
    p->b = weights;
    p->bias = p->bias ? bias : NULL;
}

/* Computes `rows` output rows from `at` on, reading the padded copy if there is one. */
static void multiply_rows(const conv_args *args, const lite_task *task, lite_cursor at, ptrdiff_t rows,
                          const float *patch) {
    const lite_stage *stage = &args->stage;
    ptrdiff_t filters = stage->out.channels / args->groups, channels = stage->in.channels / args->groups;
    const float *weights = lite_address(task, args->weights), *bias = lite_address(task, args->bias);
    gemm_problem problem = {
        .blocking = &args->blocking,
        .depth = depth_of(args),
        .columns = {0, filters},
        .offsets = patch ? (const int32_t *)task->scratch : NULL,
        .a_stride = args->stride_x * (patch ? args->patch_pixel_stride : stage->in.pixel_stride),
        .c_stride = stage->out.pixel_stride,
        .addend_stride = stage->other.pixel_stride,
        .activation = &args->activation,
        .workspace = args->workspace < 0 ? NULL : task->scratch + args->workspace,
    };
    lite_range groups = {0, 1};
    if (args->groups > 1)
        groups = lite_share(task, args->groups, 1);
    else
        problem.columns = lite_share(task, filters, args->blocking.panel);

    for (ptrdiff_t group = groups.begin; group < groups.end; group++) {
        problem.b = weights + group * problem.depth * round_up(filters, V_LANES);
        problem.bias = bias ? bias + group * filters : NULL;
        if (args->gated_weights >= 0) apply_gates(args, task, at.n, &problem);
        gemm_queue queue;
        gemm_begin(&queue, &problem, rows * stage->out.width);
        lite_cursor row = at;
        for (ptrdiff_t i = 0; i < rows; i++, lite_advance(&row, stage, 1)) {
            const float *residual = lite_row(&stage->other, task, row.n, row.y);
            const float *a = patch ? patch + i * stage->stride * args->patch_row_stride +
                                         group * channels * args->patch_channel_stride
                                   : lite_row(&stage->in, task, row.n, row.y * stage->stride) + group * channels;
            gemm_add(&queue, (gemm_run){a, lite_row(&stage->out, task, row.n, row.y) + group * filters,
                                        residual ? residual + group * filters : NULL, stage->out.width});
        }
        gemm_flush(&queue);
    }
}

/* Copies `total` pixels of `size` floats, of which only those `inside` exist in the source; the rest become zero. */
static void copy_padded(float *to, ptrdiff_t to_stride, const float *from, ptrdiff_t from_stride, ptrdiff_t size,
                        lite_range inside, ptrdiff_t total) {
    for (ptrdiff_t i = 0; i < inside.begin * to_stride; i++) to[i] = 0;
    if (to_stride == size && from_stride == size)
        copy_floats(to + inside.begin * size, from, (inside.end - inside.begin) * size);
    else
        for (ptrdiff_t x = inside.begin; x < inside.end; x++, from += from_stride)
            copy_floats(to + x * to_stride, from, size);
    for (ptrdiff_t i = inside.end * to_stride; i < total * to_stride; i++) to[i] = 0;
}

static void fill_patch(const conv_args *args, const lite_task *task, lite_cursor at, ptrdiff_t rows, float *patch) {
    const lite_stage *stage = &args->stage;
    const lite_image *in = &stage->in;
    ptrdiff_t width = (stage->out.width - 1) * args->stride_x + (args->kernel_width - 1) * args->dilation_x + 1;
    lite_range inside = {smaller(larger(args->pad_left, 0), width), 0};
    inside.end = larger(smaller(args->pad_left + in->width, width), inside.begin);
    /* The copy keeps the input's layout: one plane of whole pixels, or a plane for each channel. */
    ptrdiff_t size = args->patch_channel_stride == 1 ? in->channels : 1, planes = in->channels / size;

    for (ptrdiff_t i = 0; i < (rows - 1) * stage->stride + stage->extent; i++, patch += args->patch_row_stride) {
        ptrdiff_t y = at.y * stage->stride - stage->pad + i;
        if (y < 0 || y >= in->height || inside.begin == inside.end) {
            memset(patch, 0, args->patch_row_stride * sizeof(float));
            continue;
        }
        const float *row = lite_row(in, task, at.n, y) + (inside.begin - args->pad_left) * in->pixel_stride;
        for (ptrdiff_t plane = 0; plane < planes; plane++)
            copy_padded(patch + plane * args->patch_channel_stride, args->patch_pixel_stride,
                        row + plane * in->channel_stride, in->pixel_stride, size, inside, width);
    }
}

/* The depth runs over the kernel's rows, its columns, then the channels. */
static void fill_offsets(const conv_args *args, int32_t *offsets) {
    int32_t channels = args->stage.in.channels / args->groups, channel_stride = args->patch_channel_stride;
    for (ptrdiff_t y = 0; y < args->kernel_height; y++)
        for (ptrdiff_t x = 0; x < args->kernel_width; x++, offsets += channels) {
            int32_t first =
                y * args->dilation_y * args->patch_row_stride + x * args->dilation_x * args->patch_pixel_stride;
            for (int32_t c = 0; c < channels; c++) offsets[c] = first + c * channel_stride;
        }
}

LITE_KERNEL(conv) {
    const lite_stage *stage = &args->stage;
    lite_cursor at = lite_first_row(stage, task);
    float *patch = args->patch_rows ? (float *)task->scratch + round_up(depth_of(args), 16) : NULL;
    if (!patch && args->gated_weights < 0) {
        multiply_rows(args, task, at, at.left, NULL);
        return 0;
    }
    if (patch) fill_offsets(args, (int32_t *)task->scratch);
    while (at.left > 0) { /* within one image at a time */
        ptrdiff_t rows = smaller(at.left, stage->out.height - at.y);
        if (patch) {
            rows = smaller(rows, args->patch_rows);
            fill_patch(args, task, at, rows, patch);
        }
        multiply_rows(args, task, at, rows, patch);
        lite_advance(&at, stage, rows);
    }
    return 0;
}
