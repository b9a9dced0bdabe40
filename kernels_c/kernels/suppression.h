/* Ranking by score, and non-maximum suppression, for all the kernels that use them. */
#ifndef LITE_SUPPRESSION_H
#define LITE_SUPPRESSION_H

#include "boxes.h"

/* A score above a number. Smaller keys are better: a higher score, or the same score and a lower number. */
typedef uint64_t rank_key;

/* Makes the bits of floats ascend as their values descend. It is its own inverse. */
INLINE uint32_t flip_order(uint32_t bits) { return bits >> 31 ? bits : bits ^ INT32_MAX; }

INLINE rank_key make_key(float score, uint32_t number) {
    uint32_t bits = UINT32_MAX;                                            /* NaN comes last */
    if (score == score) memcpy(&bits, &(float){score + 0.f}, sizeof bits); /* adding 0 turns -0 into 0 */
    return (rank_key)flip_order(bits) << 32 | number;
}

INLINE float key_score(rank_key key) {
    uint32_t bits = flip_order(key >> 32);
    float score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

/* A heap of keys. Suppression often ends long before its candidates do, so they are not sorted beforehand. */
typedef struct {
    rank_key *keys;
    ptrdiff_t count;
} ranking;

#define make_ranking PER_SET(make_ranking)
#define take_best PER_SET(take_best)
ranking make_ranking(rank_key *keys, ptrdiff_t count);
rank_key take_best(ranking *heap);

/* Ranks the scores that are over `floor`, numbered by their positions. `keys` has room for all. */
#define rank_above PER_SET(rank_above)
ranking rank_above(rank_key *keys, const float *scores, ptrdiff_t count, float floor);

/* The boxes that later ones are measured against, as one array for each field. */
enum { KEPT_AREA = 4, KEPT_WORST_OVERLAP, KEPT_FIELDS };
typedef struct {
    float *fields;
    ptrdiff_t stride, count;
    float pixel;
    float threshold, eta; /* for keep_if_apart */
} kept_boxes;

/* `memory` holds KEPT_FIELDS * (most + V_LANES) floats. */
INLINE kept_boxes no_kept_boxes(void *memory, ptrdiff_t most, float pixel, float threshold, float eta) {
    return (kept_boxes){memory, most + V_LANES, 0, pixel, threshold, eta};
}

/* Greedy NMS: keeps a box unless it overlaps a kept one by more than the threshold, and says whether it did. */
#define keep_if_apart PER_SET(keep_if_apart)
int keep_if_apart(kept_boxes *kept, const float *box);

/* Matrix NMS: keeps a box, and gives the factor for its score. The decay is Gaussian unless `sigma` is NULL. */
#define keep_and_decay PER_SET(keep_and_decay)
float keep_and_decay(kept_boxes *kept, const float *box, const float *sigma);

#endif
