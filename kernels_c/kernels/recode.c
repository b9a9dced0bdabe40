/* The integer kernels' epilogue, which is also a kernel of its own: it quantises, dequantises, rescales and adds. */
#include "recode.h"

typedef struct {
    int in_kind, residual_kind, curve, writes_codes, clamps;
} recode_form;

typedef struct {
    const char *in, *residual;
    char *out;
    ptrdiff_t in_stride, residual_stride, out_stride; /* in bytes */
    ptrdiff_t pixels, channels;
    const float *table;
} recode_job;

INLINE ptrdiff_t size_of(int kind) { return kind == FROM_CODES ? 1 : 4; }

/* `count` channels, which reach into the last of `groups` groups of CODES_AT_ONCE. */
INLINE void recode_channels(const lite_recoding *how, const recode_job *job, recode_form form, ptrdiff_t c,
                            ptrdiff_t count, int groups) {
    const int vectors = groups * CODE_VECTORS;
    vf entries[V_NARROW_GROUPS * CODE_VECTORS][TABLE_ROWS], y[V_NARROW_GROUPS * CODE_VECTORS];
    UNROLL
    for (int j = 0; j < vectors; j++) load_entries(how, job->table, c + j * V_LANES, entries[j]);
    const char *in = job->in + c * size_of(form.in_kind);
    const char *residual = form.residual_kind ? job->residual + c * size_of(form.residual_kind) : NULL;
    char *out = job->out + c * (form.writes_codes ? 1 : 4);
    for (ptrdiff_t i = 0; i < job->pixels; i++, in += job->in_stride, out += job->out_stride) {
        UNROLL
        for (int j = 0; j < vectors; j++) {
            y[j] = load_values(form.in_kind, in, j, count) * entries[j][SCALE] + entries[j][BIAS];
            if (form.residual_kind)
                y[j] += load_values(form.residual_kind, residual, j, count) * entries[j][RESIDUAL_SCALE];
            y[j] = finish(how, form.curve, y[j], entries[j]);
            if (form.clamps) y[j] = v_clamp(y[j], entries[j][LOW], entries[j][HIGH]);
            if (!form.writes_codes && count > j * V_LANES)
                v_store_some((float *)out + j * V_LANES, y[j], count - j * V_LANES);
        }
        if (form.writes_codes) v_store_narrowed((uint8_t *)out, y, groups, count);
        if (form.residual_kind) residual += job->residual_stride;
    }
}

INLINE void recode_block(const lite_recoding *shared, const recode_job *shared_job, recode_form form) {
    const lite_recoding how = *shared; /* copies, which the stores cannot alias */
    const recode_job job = *shared_job;
    const int groups = __builtin_constant_p(form.curve) ? V_NARROW_GROUPS : 1, most = groups * CODES_AT_ONCE;
    ptrdiff_t c = 0;
    for (; c + most <= job.channels; c += most) recode_channels(&how, &job, form, c, most, groups);
    ptrdiff_t rest = job.channels - c;
    UNROLL
    for (int needed = 1; needed <= V_NARROW_GROUPS; needed++)
        if (needed <= groups && divide_up(rest, CODES_AT_ONCE) == needed)
            recode_channels(&how, &job, form, c, rest, needed);
}

/* The usual forms get loops without branches. */
static void recode_any(const lite_recoding *how, const recode_job *job) {
    recode_form form = {how->in_kind, how->residual_kind, curve_of(how), how->writes_codes,
                        !(V_NARROW_SATURATES && how->only_saturates)};
#define TRY_FORM(in, residual, bend, codes)                                                                         \
    if (form.in_kind == in && form.residual_kind == residual && form.curve == bend && form.writes_codes == codes) { \
        if (V_NARROW_SATURATES && in == FROM_SUMS && codes && !form.clamps)                                         \
            recode_block(how, job, (recode_form){in, residual, bend, codes, 0});                                    \
        else                                                                                                        \
            recode_block(how, job, (recode_form){in, residual, bend, codes, 1});                                    \
        return;                                                                                                     \
    }
    TRY_FORM(FROM_SUMS, FROM_NOTHING, CURVE_NONE, 1)
    TRY_FORM(FROM_SUMS, FROM_NOTHING, CURVE_GATE, 1)
    TRY_FORM(FROM_SUMS, FROM_CODES, CURVE_NONE, 1)
    TRY_FORM(FROM_SUMS, FROM_FLOATS, CURVE_NONE, 1)
    TRY_FORM(FROM_SUMS, FROM_NOTHING, CURVE_NONE, 0)
    TRY_FORM(FROM_FLOATS, FROM_NOTHING, CURVE_NONE, 1)
    TRY_FORM(FROM_CODES, FROM_NOTHING, CURVE_NONE, 0)
    recode_block(how, job, form);
}

void recode_pixels(const lite_recoding *how, lite_ref table, const lite_stage *stage, const lite_task *task,
                   recode_run run) {
    ptrdiff_t first = run.channels.begin, out_size = how->writes_codes ? 1 : 4,
              residual_size = size_of(how->residual_kind);
    recode_job job = {.in = run.in,
                      .in_stride = run.in_stride * size_of(how->in_kind),
                      .residual_stride = stage->other.pixel_stride * residual_size,
                      .out_stride = stage->out.pixel_stride * out_size,
                      .pixels = run.pixels,
                      .channels = run.channels.end - first,
                      .table = (const float *)lite_address(task, table) + first * how->channel_step};
    job.out = lite_row_of(&stage->out, task, run.n, run.y, out_size) + run.x * job.out_stride + first * out_size;
    if (how->residual_kind)
        job.residual = lite_row_of(&stage->other, task, run.n, run.y, residual_size) + run.x * job.residual_stride +
                       first * residual_size;
    recode_any(how, &job);
    if (how->curve.kind > ACT_LEAKY)
        activate_block(&how->curve, (float *)job.out, job.pixels, job.channels, stage->out.pixel_stride);
}

typedef struct {
    lite_stage stage; /* `other` is the residual */
    lite_ref table;
    int64_t reads_planes; /* a picture: up to four planes of floats, whose codes make one word for each pixel */
    lite_recoding how;
} recode_args;

/* One channel's codes, each in the lowest byte of a word. */
INLINE vu plane_codes(const lite_recoding *how, const vf *entries, const float *values, ptrdiff_t count) {
    vf y = v_load_some(values, count) * entries[SCALE] + entries[BIAS];
    y = finish(how, how->tie.value != 0 ? CURVE_ROUND : CURVE_NONE, y, entries);
    return (vu)v_low_bits_rounded(v_clamp(y, entries[LOW], entries[HIGH])) & 255;
}

static void recode_planes(const recode_args *args, const lite_task *task, lite_cursor at) {
    enum { MAX_PLANES = 4, ROWS_AHEAD = 4 };
    const lite_recoding how = args->how;
    const lite_image in = args->stage.in;
    const float *table = lite_address(task, args->table), *row = lite_row(&in, task, at.n, at.y);
    float *words = (float *)lite_row_of(&args->stage.out, task, at.n, at.y, 1);
    vf entries[MAX_PLANES][TABLE_ROWS];
    for (int c = 0; c < in.channels; c++)
        for (int i = 0; i < TABLE_ROWS; i++) entries[c][i] = v_set(table[i * how.table_stride + c * how.channel_step]);
    for (ptrdiff_t x = 0; x < in.width; x += V_LANES) {
        vu codes = {0};
        for (int c = in.channels - 1; c >= 0; c--) {
            const float *values = row + c * in.channel_stride + x;
            __builtin_prefetch(values + ROWS_AHEAD * in.row_stride, 0, 2);
            codes = codes << 8 | plane_codes(&how, entries[c], values, in.width - x);
        }
        v_store_some(words + x, (vf)codes, in.width - x);
    }
}

LITE_KERNEL(recode) {
    enum { BLOCK_BYTES = 8192 }; /* of input, which is passed over once for each group of channels */
    const lite_stage *stage = &args->stage;
    ptrdiff_t size = size_of(args->how.in_kind), stride = stage->in.pixel_stride;
    ptrdiff_t block = larger(BLOCK_BYTES / (size * stage->in.channels), 8);
    lite_range channels = lite_share(task, stage->out.channels, CODES_AT_ONCE);
    if (channels.begin == channels.end) return 0;
    FOR_EACH_ROW(at, stage, task) {
        if (args->reads_planes) {
            recode_planes(args, task, at);
            continue;
        }
        const char *in = lite_row_of(&stage->in, task, at.n, at.y, size) + channels.begin * size;
        for (ptrdiff_t x = 0; x < stage->out.width; x += block) {
            recode_run run = {at.n,  at.y, x, smaller(block, stage->out.width - x), channels, in + x * stride * size,
                              stride};
            recode_pixels(&args->how, args->table, stage, task, run);
        }
    }
    return 0;
}
