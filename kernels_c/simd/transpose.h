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

INLINE void transpose_4x4(uint32_t *out, ptrdiff_t to_row, const uint32_t *in, ptrdiff_t from_column) {
    quad a = *(const quad *)in, b = *(const quad *)(in + from_column);
    quad c = *(const quad *)(in + 2 * from_column), d = *(const quad *)(in + 3 * from_column);
    *(quad *)out = zip_low(zip_low(a, c), zip_low(b, d));
    *(quad *)(out + to_row) = zip_high(zip_low(a, c), zip_low(b, d));
    *(quad *)(out + 2 * to_row) = zip_low(zip_high(a, c), zip_high(b, d));
    *(quad *)(out + 3 * to_row) = zip_high(zip_high(a, c), zip_high(b, d));
}

/* Copies dense columns, `from_column` apart, into dense rows, `to_row` apart. There must be at least 4 of each:
 * it moves 4x4 blocks, and the last block of each side steps back to fit.
 *
 * Lines that lie far apart, as an image's planes do, compete for one set of the cache. So it follows four of them
 * at a time for a strip, while the other side's part of that strip stays in the cache. */
static inline void transpose(uint32_t *to, ptrdiff_t to_row, const uint32_t *from, ptrdiff_t from_column,
                             ptrdiff_t rows, ptrdiff_t columns) {
    enum { STRIP = 64 };
    int follows_rows = to_row > from_column;
    ptrdiff_t length = follows_rows ? columns : rows, lines = follows_rows ? rows : columns;
    ptrdiff_t to_along = follows_rows ? 1 : to_row, from_along = follows_rows ? from_column : 1;
    ptrdiff_t to_across = follows_rows ? to_row : 1, from_across = follows_rows ? 1 : from_column;
    for (ptrdiff_t strip = 0; strip < length; strip += STRIP)
        for (ptrdiff_t next_line = 0; next_line < lines; next_line += 4) {
            ptrdiff_t line = smaller(next_line, lines - 4);
            uint32_t *out = to + line * to_across;
            const uint32_t *in = from + line * from_across;
            for (ptrdiff_t next = strip, end = smaller(strip + STRIP, length); next < end; next += 4) {
                ptrdiff_t at = smaller(next, length - 4);
                transpose_4x4(out + at * to_along, to_row, in + at * from_along, from_column);
            }
        }
}

#endif
