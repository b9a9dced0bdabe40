/* The first k of each row in sorted order, by a heap. Equal values keep their order, and NaN is the largest. */
#include "kernel.h"

typedef struct {
    lite_ref x, values, positions;
    int64_t rows, length, row_stride, k, descending;
} top_k_args;

/* A value's place in the order, then its position, as one integer. Smaller keys come first. */
INLINE uint64_t key_of(float value, ptrdiff_t position, uint32_t flip) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t size = bits & 0x7fffffff;
    uint32_t place = size > 0x7f800000 ? UINT32_MAX : bits >> 31 ? 0x80000000 - size : 0x80000000 + size;
    return (uint64_t)(place ^ flip) << 32 | (uint32_t)position;
}

/* Puts `key` at `hole` or below it, in a heap with the largest key on top. */
static void sink(uint64_t *heap, ptrdiff_t size, ptrdiff_t hole, uint64_t key) {
    for (ptrdiff_t child; (child = 2 * hole + 1) < size; hole = child) {
        child += child + 1 < size && heap[child + 1] > heap[child];
        if (heap[child] < key) break;
        heap[hole] = heap[child];
    }
    heap[hole] = key;
}

LITE_KERNEL(top_k) {
    const ptrdiff_t k = args->k, length = args->length;
    const uint32_t flip = args->descending ? UINT32_MAX : 0;
    lite_range share = lite_share(task, args->rows, 1);
    for (ptrdiff_t row = share.begin; row < share.end; row++) {
        const float *x = (const float *)lite_address(task, args->x) + row * args->row_stride;
        float *values = (float *)lite_address(task, args->values) + row * k;
        uint64_t *heap = (uint64_t *)lite_address(task, args->positions) + row * k;
        for (ptrdiff_t i = k - 1; i >= 0; i--) sink(heap, k, i, key_of(x[i], i, flip));
        for (ptrdiff_t i = k; i < length; i++) {
            uint64_t key = key_of(x[i], i, flip);
            if (key < heap[0]) sink(heap, k, 0, key);
        }
        for (ptrdiff_t last = k - 1; last >= 0; last--) {
            uint32_t position = (uint32_t)heap[0];
            sink(heap, last, 0, heap[last]);
            heap[last] = position, values[last] = x[position];
        }
    }
    return 0;
}
