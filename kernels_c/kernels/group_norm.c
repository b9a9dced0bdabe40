/* Normalises groups of channels over all pixels of [batch, pixels, channels], whose channels are dense. */
#include "activation.h"

typedef struct {
    lite_ref in, out, scale, bias;
    int64_t batch, pixels, channels, group_size;
    int64_t in_image_stride, in_stride, out_image_stride, out_stride;
    lite_real epsilon;
    lite_activation activation;
} group_norm_args;

/* This many pixels are read twice while they are in the cache. */
enum { CHUNK = 32 };

/* For each channel, the mean and the sum of squared deviations from it. Chunks are merged by Chan's formula. */
static void measure(const float *in, ptrdiff_t pixels, ptrdiff_t stride, ptrdiff_t channels, float *means,
                    float *squares) {
    for (ptrdiff_t seen = 0; seen < pixels; seen += CHUNK, in += CHUNK * stride) {
        ptrdiff_t count = smaller(CHUNK, pixels - seen);
        float share = (float)count / (seen + count);
        for (ptrdiff_t c = 0; c < channels; c += V_LANES) {
            ptrdiff_t lanes = channels - c;
            /* Summing differences from a nearby value keeps the digits that a large mean would take. */
            vf mean = v_load_some(seen ? means + c : in + c, lanes), drift = v_zero(), square = v_zero();
            for (ptrdiff_t i = 0; i < count; i++) drift += v_load_some(in + i * stride + c, lanes) - mean;
            drift /= (float)count;
            for (ptrdiff_t i = 0; i < count; i++) {
                vf deviation = v_load_some(in + i * stride + c, lanes) - mean - drift;
                square = v_fma(deviation, deviation, square);
            }
            if (seen) square += v_load_some(squares + c, lanes) + drift * drift * (seen * share);
            v_store_some(means + c, v_fma(drift, v_set(share), mean), lanes);
            v_store_some(squares + c, square, lanes);
        }
    }
}

/* Replaces the means of a group's channels by the group's, and their squares by its inverse standard deviation. */
static void pool_group(const group_norm_args *args, float *means, float *squares) {
    ptrdiff_t size = args->group_size;
    double mean = 0, variance = 0;
    for (ptrdiff_t c = 0; c < size; c++) mean += means[c];
    mean /= size;
    for (ptrdiff_t c = 0; c < size; c++)
        variance += squares[c] / (double)(ptrdiff_t)args->pixels + (means[c] - mean) * (means[c] - mean);
    float factor = 1 / __builtin_sqrtf(variance / size + args->epsilon.value);
    for (ptrdiff_t c = 0; c < size; c++) means[c] = mean, squares[c] = factor;
}

LITE_KERNEL(group_norm) {
    ptrdiff_t size = args->group_size, pixels = args->pixels;
    lite_range share = lite_share(task, args->channels, size * divide_up(16, size));
    ptrdiff_t channels = share.end - share.begin;
    const float *scale = lite_address(task, args->scale), *bias = lite_address(task, args->bias);
    const lite_activation act = args->activation; /* a copy, which stores cannot alias */
    float *means = (float *)task->scratch, *factors = means + channels;
    for (ptrdiff_t n = 0; channels && n < args->batch; n++) {
        const float *in = (const float *)lite_address(task, args->in) + n * args->in_image_stride + share.begin;
        float *out = (float *)lite_address(task, args->out) + n * args->out_image_stride + share.begin;
        measure(in, pixels, args->in_stride, channels, means, factors);
        for (ptrdiff_t c = 0; c < channels; c += size) pool_group(args, means + c, factors + c);
        for (ptrdiff_t c = 0; scale && c < channels; c++) factors[c] *= scale[share.begin + c];
        for (ptrdiff_t first = 0; first < pixels; first += CHUNK) {
            ptrdiff_t count = smaller(CHUNK, pixels - first);
            for (ptrdiff_t i = 0; i < count; i++, in += args->in_stride, out += args->out_stride)
                for (ptrdiff_t c = 0; c < channels; c += V_LANES) {
                    ptrdiff_t lanes = channels - c;
                    vf y =
                        (v_load_some(in + c, lanes) - v_load_some(means + c, lanes)) * v_load_some(factors + c, lanes);
                    if (bias) y += v_load_some(bias + share.begin + c, lanes);
                    activate_registers(&act, &y, 1);
                    v_store_some(out + c, y, lanes);
                }
            activate_memory(&args->activation, out - count * args->out_stride, count, channels, args->out_stride);
        }
    }
    return 0;
}
