/* Transposing 32-bit elements with four-lane vectors, which every supported CPU has. */
#ifndef LITE_TRANSPOSE_H
#define LITE_TRANSPOSE_H

#include "../runtime/tape.h"

typedef uint32_t quad __attribute__((vector_size(16), aligned(4)));

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (quad){__VA_ARGS__})
#endif

INLINE quad zip_low(quad a, quad b) { return SHUFFLE(a, b, 0, 4, 1, 5); }
INLINE quad zip_high(quad a, quad b) { return SHUFFLE(a, b, 2, 6, 3, 7); }

/* Copies dense columns, `from_column` apart, into dense rows, `to_row` apart. There must be at least 4 of each:
 * it moves 4x4 blocks, and the last block of each side steps back to fit. */
static inline void transpose(uint32_t *to, ptrdiff_t to_row, const uint32_t *from, ptrdiff_t from_column,
                             ptrdiff_t rows, ptrdiff_t columns) {
    enum { STRIP = 16 }; /* a cache line of each column at a time */
    for (ptrdiff_t strip = 0; strip < rows; strip += STRIP)
        for (ptrdiff_t next_j = 0; next_j < columns; next_j += 4)
            for (ptrdiff_t next_i = strip; next_i < smaller(strip + STRIP, rows); next_i += 4) {
                ptrdiff_t i = smaller(next_i, rows - 4), j = smaller(next_j, columns - 4);
                const uint32_t *in = from + j * from_column + i;
                quad a = *(const quad *)in, b = *(const quad *)(in + from_column);
                quad c = *(const quad *)(in + 2 * from_column), d = *(const quad *)(in + 3 * from_column);
                uint32_t *out = to + i * to_row + j;
                *(quad *)out = zip_low(zip_low(a, c), zip_low(b, d));
                *(quad *)(out + to_row) = zip_high(zip_low(a, c), zip_low(b, d));
                *(quad *)(out + 2 * to_row) = zip_low(zip_high(a, c), zip_high(b, d));
                *(quad *)(out + 3 * to_row) = zip_high(zip_high(a, c), zip_high(b, d));
            }
}

#endif
