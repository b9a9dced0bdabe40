/* The best path of tags through each sequence.
 *
 * The forward pass keeps only scores. Which tag led to which is worked out on the way back, for the path alone. */
#include <math.h>

#include "sequences.h"

typedef struct {
    lite_ref emissions, transitions, start, stop; /* transitions are [from, to]; the last two may be absent */
    lite_ref scores;                              /* workspace in the shape of the emissions */
    lite_ref path, best;
    lite_sequences sequences;
    int64_t tags;
} viterbi_args;

/* As in Paddle, a path through a NaN is passed over. */
INLINE vf better(vf best, vf score) { return v_select(score > best, score, best); }

static void extend_scores(const float *before, const float *transitions, const float *emission, float *after,
                          ptrdiff_t tags) {
    for (ptrdiff_t to = 0, left = tags; left > 0; to += V_LANES, left -= V_LANES) {
        /* Two chains halve the wait for each maximum. An odd count takes its middle tag twice. */
        vf low = v_set(-INFINITY), high = low;
        for (ptrdiff_t i = 0, j = tags - 1; i <= j; i++, j--) {
            low = better(low, v_load_some(transitions + i * tags + to, left) + before[i]);
            high = better(high, v_load_some(transitions + j * tags + to, left) + before[j]);
        }
        v_store_some(after + to, v_max(low, high) + v_load_some(emission + to, left), left);
    }
}

/* The first tag whose score plus bonus is largest. */
static ptrdiff_t best_tag(const float *scores, const float *bonus, ptrdiff_t bonus_stride, ptrdiff_t tags) {
    ptrdiff_t best = 0;
    float largest = -INFINITY;
    for (ptrdiff_t tag = 0; tag < tags; tag++) {
        float score = scores[tag] + (bonus ? bonus[tag * bonus_stride] : 0);
        if (score > largest) largest = score, best = tag;
    }
    return best;
}

LITE_KERNEL(viterbi) {
    const float *transitions = lite_address(task, args->transitions);
    const float *start = lite_address(task, args->start), *stop = lite_address(task, args->stop);
    float *best = lite_address(task, args->best);
    ptrdiff_t tags = args->tags;
    lite_range share = lite_share(task, args->sequences.count, 1);
    for (ptrdiff_t index = share.begin; index < share.end; index++) {
        lite_sequence sequence = sequence_at(task, &args->sequences, index);
        if (sequence.length < 0) return 1;
        const float *emissions = (float *)lite_address(task, args->emissions) + sequence.first_row * tags;
        float *scores = (float *)lite_address(task, args->scores) + sequence.first_row * tags;
        int64_t *path = (int64_t *)lite_address(task, args->path) + sequence.first_row;
        for (ptrdiff_t t = sequence.length; t < args->sequences.padded_length; t++) path[t] = 0;
        if (!sequence.length) continue;

        ptrdiff_t last = sequence.length - 1;
        for (ptrdiff_t tag = 0; tag < tags; tag++) scores[tag] = emissions[tag] + (start ? start[tag] : 0);
        for (ptrdiff_t t = 1; t <= last; t++)
            extend_scores(scores + (t - 1) * tags, transitions, emissions + t * tags, scores + t * tags, tags);
        path[last] = best_tag(scores + last * tags, stop, 1, tags);
        if (best) best[index] = fmaxf(scores[last * tags + path[last]] + (stop ? stop[path[last]] : 0), -INFINITY);
        for (ptrdiff_t t = last; t > 0; t--)
            path[t - 1] = best_tag(scores + (t - 1) * tags, transitions + path[t], tags, tags);
    }
    return 0;
}
