/* Suppression within each class, then the best detections of each image, as rows of class, score and box. */
#include "suppression.h"

/* ops/detection/nms.py holds the same lists. */
enum { GREEDY, LINEAR, GAUSSIAN };
enum { BY_SCORE, BY_CLASS_AND_SCORE, BY_CLASS_AND_BOX };

/* Without `counts`, boxes are [images, boxes, 4] and scores [images, classes, boxes].
 * With them, boxes are [boxes, classes, 4] and scores [classes, boxes], and each image has some of the boxes. */
typedef struct {
    lite_ref boxes, scores, counts, out, index, tally;
    int64_t images, classes, box_count, count_size;
    int64_t per_class, per_image; /* the most candidates of a class, and the most rows of an image */
    int64_t out_rows, background, pixel, order;
    lite_real score_threshold;
    int64_t method;
    lite_real threshold; /* of the overlap if greedy, and otherwise of the decayed score */
    lite_real eta_or_sigma;
} nms_args;

typedef struct {
    const float *boxes, *scores;
    ptrdiff_t count;
    ptrdiff_t first, box_step, class_step; /* the number of a box is first + its position and class times these */
} nms_image;

INLINE ptrdiff_t box_number(const nms_image *image, ptrdiff_t label, ptrdiff_t position) {
    return image->first + position * image->box_step + label * image->class_step;
}

/* Leaves the best `limit` keys in order, and counts them. */
static ptrdiff_t sort_best(rank_key *keys, ptrdiff_t count, ptrdiff_t limit, rank_key *spare) {
    ranking heap = make_ranking(memcpy(spare, keys, count * sizeof *keys), count);
    count = smaller(count, limit);
    for (ptrdiff_t i = 0; i < count; i++) keys[i] = take_best(&heap);
    return count;
}

/* Fills `found` with an image's detections, best first, and counts them. They are numbered by class, then by box. */
static ptrdiff_t detect(const nms_args *args, const nms_image *image, rank_key *found, rank_key *spare) {
    rank_key *keys = spare + args->per_image + args->per_class;
    const float *sigma = args->method == GAUSSIAN ? &args->eta_or_sigma.value : NULL;
    float floor = args->score_threshold.value, threshold = args->threshold.value;
    ptrdiff_t count = 0;
    for (ptrdiff_t label = 0; label < args->classes; label++) {
        if (label == args->background) continue;
        ranking candidates = rank_above(keys, image->scores + label * args->box_count, image->count, floor);
        kept_boxes kept =
            no_kept_boxes(keys + args->box_count, args->per_class, args->pixel, threshold, args->eta_or_sigma.value);
        for (ptrdiff_t left = smaller(candidates.count, args->per_class); left > 0; left--) {
            rank_key key = take_best(&candidates);
            const float *box = image->boxes + 4 * box_number(image, label, (uint32_t)key);
            float score = key_score(key);
            if (args->method != GREEDY) score *= keep_and_decay(&kept, box, sigma);
            if (args->method == GREEDY ? keep_if_apart(&kept, box) : score > threshold)
                found[count++] = make_key(score, label * image->count + (uint32_t)key);
            if (args->method == GREEDY && kept.count == args->per_image) break;
        }
        if (count > args->per_image) {
            /* From here on only a better score than the last one's can get in, which spares most of the work.
             * Decay brings a negative score up, so there the floor stays. */
            count = sort_best(found, count, args->per_image, spare);
            float last = key_score(found[count - 1]);
            if (last > floor && (args->method == GREEDY || last >= 0)) floor = last;
        }
    }
    return sort_best(found, count, args->per_image, spare);
}

/* Ranks a detection among its image's rows. `place` is its rank by score, which breaks ties. */
INLINE rank_key row_key(const nms_args *args, const nms_image *image, uint32_t number, uint32_t place) {
    if (args->order == BY_SCORE) return place;
    return (rank_key)(args->order == BY_CLASS_AND_BOX ? number : number / image->count) << 32 | place;
}

LITE_KERNEL(nms) {
    const float *boxes = lite_address(task, args->boxes), *scores = lite_address(task, args->scores);
    const void *counts = lite_address(task, args->counts);
    float *out = lite_address(task, args->out);
    int32_t *index = lite_address(task, args->index), *tally = lite_address(task, args->tally);
    if (counts && !counts_add_up(counts, args->count_size, args->images, args->box_count)) return 1;
    rank_key *found = (rank_key *)task->scratch, *spare = found + args->per_image + args->per_class;
    ptrdiff_t row = 0, first = 0;
    for (ptrdiff_t n = 0; n < args->images; n++) {
        nms_image image = {boxes, scores + first * (counts ? 1 : args->classes), args->box_count, first, 1, 0};
        if (counts) {
            image.count = integer_at(counts, args->count_size, n);
            image.first *= args->classes, image.box_step = args->classes, image.class_step = 1;
        }
        first += image.count;
        ptrdiff_t count = tally[n] = detect(args, &image, found, spare);
        for (ptrdiff_t i = 0; i < count; i++) spare[i] = row_key(args, &image, (uint32_t)found[i], i);
        for (ranking rows = make_ranking(spare, count); rows.count; row++) {
            rank_key key = found[(uint32_t)take_best(&rows)];
            ptrdiff_t label = (uint32_t)key / image.count, box = box_number(&image, label, (uint32_t)key % image.count);
            out[6 * row] = label;
            out[6 * row + 1] = key_score(key);
            memcpy(out + 6 * row + 2, boxes + 4 * box, 4 * sizeof *out);
            if (index) index[row] = box;
        }
    }
    memset(out + 6 * row, 0, (args->out_rows - row) * 6 * sizeof *out);
    if (index) memset(index + row, 0, (args->out_rows - row) * sizeof *index);
    return 0;
}
