/* Decoding the best anchors: for a region proposal network, and for RetinaNet. */
#include <math.h>

#include "suppression.h"

INLINE float clip(float coordinate, float last) {
    coordinate = coordinate > last ? last : coordinate;
    return coordinate < 0 ? 0 : coordinate;
}

typedef struct {
    lite_ref scores, deltas, image_info, anchors, variances, rois, probabilities, tally;
    int64_t images, info_width, anchor_count, most_candidates, most_rois, pixel;
    int64_t is_scaled; /* an image's info has its scale after its height and width */
    lite_real most_growth, min_size, threshold, eta;
} proposals_args;

/* Decodes and clips a box, and says whether it is large enough. */
static int propose(const proposals_args *args, float *box, const float *anchor, const float *delta,
                   const float *variance, const float *info) {
    float change[4], pixel = args->pixel;
    for (int k = 0; k < 4; k++) change[k] = delta[k] * variance[k];
    for (int k = 2; k < 4; k++)
        change[k] = expf(change[k] > args->most_growth.value ? args->most_growth.value : change[k]);
    decode_box(box, anchor, change, change + 2, pixel);
    for (int axis = 0; axis < 2; axis++) {
        float end = info[1 - axis];
        float low = box[axis] = clip(box[axis], end - pixel), high = box[axis + 2] = clip(box[axis + 2], end - pixel);
        float size = high - low + pixel;
        if (!((args->is_scaled ? (high - low) / info[2] + 1 : size) >= args->min_size.value)) return 0;
        if (args->pixel && !(low + size / 2 <= end)) return 0;
    }
    return 1;
}

LITE_KERNEL(proposals) {
    const float *scores = lite_address(task, args->scores), *deltas = lite_address(task, args->deltas);
    const float *anchors = lite_address(task, args->anchors), *variances = lite_address(task, args->variances);
    const float *info = lite_address(task, args->image_info);
    float *rois = lite_address(task, args->rois), *probabilities = lite_address(task, args->probabilities);
    int32_t *tally = lite_address(task, args->tally);
    rank_key *keys = (rank_key *)task->scratch;
    ptrdiff_t count = args->anchor_count, row = 0;
    memset(rois, 0, args->images * args->most_rois * 4 * sizeof *rois);
    if (probabilities) memset(probabilities, 0, args->images * args->most_rois * sizeof *probabilities);
    for (ptrdiff_t n = 0; n < args->images; n++, scores += count, deltas += 4 * count, info += args->info_width) {
        for (ptrdiff_t i = 0; i < count; i++) keys[i] = make_key(scores[i], i);
        ranking candidates = make_ranking(keys, count);
        kept_boxes kept =
            no_kept_boxes(keys + count, args->most_rois, args->pixel, args->threshold.value, args->eta.value);
        ptrdiff_t found = 0;
        for (ptrdiff_t left = args->most_candidates; left > 0 && found < args->most_rois; left--) {
            ptrdiff_t i = (uint32_t)take_best(&candidates);
            float box[4];
            if (!propose(args, box, anchors + 4 * i, deltas + 4 * i, variances + 4 * i, info)) continue;
            if (args->threshold.value > 0 && !keep_if_apart(&kept, box)) continue;
            memcpy(rois + 4 * (row + found), box, sizeof box);
            if (probabilities) probabilities[row + found] = scores[i];
            found++;
        }
        row += tally[n] = larger(found, 1);
    }
    return 0;
}

/* Puts one level's candidates in `limit` places, from `first` on, of boxes [images, places, 4] and of a table of
 * scores [images, 1 + classes, places]. A place's score is -infinity for every class but its own. */
typedef struct {
    lite_ref deltas, scores, anchors, image_info, boxes, table;
    int64_t images, anchor_count, classes, first, limit, places;
    lite_real threshold;
} retinanet_level_args;

LITE_KERNEL(retinanet_level) {
    const float *deltas = lite_address(task, args->deltas), *scores = lite_address(task, args->scores);
    const float *anchors = lite_address(task, args->anchors), *info = lite_address(task, args->image_info);
    ptrdiff_t classes = args->classes, pairs = args->anchor_count * classes, places = args->places;
    for (ptrdiff_t n = 0; n < args->images; n++, deltas += 4 * args->anchor_count, scores += pairs, info += 3) {
        float *box = (float *)lite_address(task, args->boxes) + 4 * (n * places + args->first);
        float *table = (float *)lite_address(task, args->table) + n * (1 + classes) * places + args->first;
        for (ptrdiff_t label = 0; label <= classes; label++)
            for (ptrdiff_t place = 0; place < args->limit; place++) table[label * places + place] = -INFINITY;
        ranking candidates = rank_above((rank_key *)task->scratch, scores, pairs, args->threshold.value);
        for (ptrdiff_t place = 0; place < args->limit && candidates.count; place++, box += 4) {
            ptrdiff_t pair = (uint32_t)take_best(&candidates), at = pair / classes * 4;
            table[(1 + pair % classes) * places + place] = scores[pair];
            decode_box(box, anchors + at, deltas + at, (float[]){expf(deltas[at + 2]), expf(deltas[at + 3])}, 1);
            for (int k = 0; k < 4; k++) box[k] = clip(box[k] / info[2], floorf(info[1 - k % 2] / info[2] + 0.5f) - 1);
        }
    }
    return 0;
}
