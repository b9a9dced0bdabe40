#include "suppression.h"

#include "../simd/functions.h"

/* Puts `key` in the hole at `at`, or below it. */
static void sift_down(ranking heap, ptrdiff_t at, rank_key key) {
    for (ptrdiff_t child; (child = 2 * at + 1) < heap.count; at = child) {
        child += heap.keys[smaller(child + 1, heap.count - 1)] < heap.keys[child];
        if (key < heap.keys[child]) break;
        heap.keys[at] = heap.keys[child];
    }
    heap.keys[at] = key;
}

ranking make_ranking(rank_key *keys, ptrdiff_t count) {
    ranking heap = {keys, count};
    for (ptrdiff_t at = count / 2; at-- > 0;) sift_down(heap, at, keys[at]);
    return heap;
}

rank_key take_best(ranking *heap) {
    rank_key best = heap->keys[0], last = heap->keys[--heap->count];
    sift_down(*heap, 0, last);
    return best;
}

INLINE int v_any(vi mask) {
    uint64_t words[V_LANES / 2], any = 0;
    memcpy(words, &mask, sizeof mask);
    UNROLL
    for (int i = 0; i < V_LANES / 2; i++) any |= words[i];
    return any != 0;
}

ranking rank_above(rank_key *keys, const float *scores, ptrdiff_t count, float floor) {
    ptrdiff_t found = 0;
    for (ptrdiff_t at = 0; at < count; at += V_LANES)
        if (v_any(v_load_some(scores + at, count - at) > floor))
            for (ptrdiff_t i = at; i < smaller(at + V_LANES, count); i++)
                if (scores[i] > floor) keys[found++] = make_key(scores[i], i);
    return make_ranking(keys, found);
}

INLINE float box_area(const float *box, float pixel) {
    return box[2] < box[0] || box[3] < box[1] ? 0 : (box[2] - box[0] + pixel) * (box[3] - box[1] + pixel);
}

INLINE vf kept_field(const kept_boxes *kept, int field, ptrdiff_t at) {
    return v_load(kept->fields + field * kept->stride + at);
}

/* The intersection over union of a box with the kept ones from `at` on. Lanes past the last one mean nothing. */
INLINE vf overlaps(const kept_boxes *kept, ptrdiff_t at, const float *box, float area) {
    vf shared = v_set(1);
    vi are_apart = {0};
    UNROLL
    for (int axis = 0; axis < 2; axis++) {
        vf low = kept_field(kept, axis, at), high = kept_field(kept, axis + 2, at);
        are_apart |= (low > box[axis + 2]) | (high < box[axis]);
        shared *= v_min(high, v_set(box[axis + 2])) - v_max(low, v_set(box[axis])) + kept->pixel;
    }
    return v_select(are_apart, v_zero(), shared / (area + kept_field(kept, KEPT_AREA, at) - shared));
}

static void keep(kept_boxes *kept, const float *box, float area, float worst_overlap) {
    const float values[KEPT_FIELDS] = {box[0], box[1], box[2], box[3], area, worst_overlap};
    for (int field = 0; field < KEPT_FIELDS; field++) kept->fields[field * kept->stride + kept->count] = values[field];
    kept->count++;
}

int keep_if_apart(kept_boxes *kept, const float *box) {
    float area = box_area(box, kept->pixel);
    for (ptrdiff_t at = 0; at < kept->count; at += V_LANES)
        if (v_any(~(overlaps(kept, at, box, area) <= kept->threshold) & v_first_lanes(kept->count - at))) return 0;
    keep(kept, box, area, 0);
    if (kept->eta < 1 && kept->threshold > 0.5f) kept->threshold *= kept->eta;
    return 1;
}

float keep_and_decay(kept_boxes *kept, const float *box, const float *sigma) {
    float area = box_area(box, kept->pixel);
    vf worst = v_zero(), least = v_set(1);
    for (ptrdiff_t at = 0; at < kept->count; at += V_LANES) {
        vf overlap = overlaps(kept, at, box, area), theirs = kept_field(kept, KEPT_WORST_OVERLAP, at);
        vf factor = sigma ? v_exp((theirs * theirs - overlap * overlap) * *sigma) : (1.f - overlap) / (1.f - theirs);
        vi is_used = v_first_lanes(kept->count - at);
        worst = v_select(is_used & (overlap > worst), overlap, worst);
        least = v_select(is_used & (factor < least), factor, least);
    }
    keep(kept, box, area, v_largest(worst));
    return -v_largest(-least);
}
