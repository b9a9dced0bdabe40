/* Transposing 32-bit elements with four-lane vectors, which every supported CPU has, or with sixteen. */
#ifndef LITE_TRANSPOSE_H
#define LITE_TRANSPOSE_H

#include "../runtime/tape.h"

typedef uint32_t quad __attribute__((vector_size(16), aligned(4)));

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (__typeof__(a)){__VA_ARGS__})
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

#if defined(V_LANES) && V_LANES == 16
typedef uint32_t whole_line __attribute__((vector_size(64), aligned(4)));

/* Each round of zips moves one bit from an element's row number to its column number. */
INLINE void transpose_16x16(uint32_t *out, ptrdiff_t to_row, const uint32_t *in, ptrdiff_t from_column) {
    whole_line lines[2][16];
    UNROLL
    for (int i = 0; i < 16; i++, in += from_column) lines[0][i] = *(const whole_line *)in;
    UNROLL
    for (int step = 0; step < 4 * 8; step++) {
        int side = step / 8 % 2, i = step % 8;
        whole_line a = lines[side][i], b = lines[side][i + 8];
        lines[!side][2 * i] = SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        lines[!side][2 * i + 1] = SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
    UNROLL
    for (int i = 0; i < 16; i++, out += to_row) *(whole_line *)out = lines[0][i];
}
#define HAS_WIDE_TRANSPOSE 1
#else
#define HAS_WIDE_TRANSPOSE 0
#define transpose_16x16 transpose_4x4
#endif

/* Copies dense columns, `from_column` apart, into dense rows, `to_row` apart. There must be at least `size` of each:
 * it moves square blocks, and the last block of each side steps back to fit.
 *
 * Lines that lie far apart, as an image's planes do, compete for one set of the cache. So it follows `size` of them
 * at a time for a strip, while the other side's part of that strip stays in the cache. */
INLINE void transpose_in_blocks(uint32_t *to, ptrdiff_t to_row, const uint32_t *from, ptrdiff_t from_column,
                                ptrdiff_t rows, ptrdiff_t columns, int size) {
    const int strip_length = size == 4 ? 64 : 256;
    int follows_rows = to_row > from_column;
    ptrdiff_t length = follows_rows ? columns : rows, lines = follows_rows ? rows : columns;
    ptrdiff_t to_along = follows_rows ? 1 : to_row, from_along = follows_rows ? from_column : 1;
    ptrdiff_t to_across = follows_rows ? to_row : 1, from_across = follows_rows ? 1 : from_column;
    for (ptrdiff_t strip = 0; strip < length; strip += strip_length)
        for (ptrdiff_t next_line = 0; next_line < lines; next_line += size) {
            ptrdiff_t line = smaller(next_line, lines - size);
            uint32_t *out = to + line * to_across;
            const uint32_t *in = from + line * from_across;
            for (ptrdiff_t next = strip, end = smaller(strip + strip_length, length); next < end; next += size) {
                ptrdiff_t at = smaller(next, length - size);
                (size == 4 ? transpose_4x4 : transpose_16x16)(out + at * to_along, to_row, in + at * from_along,
                                                              from_column);
            }
        }
}

/* There must be at least 4 rows and 4 columns. */
static inline void transpose(uint32_t *to, ptrdiff_t to_row, const uint32_t *from, ptrdiff_t from_column,
                             ptrdiff_t rows, ptrdiff_t columns) {
    if (HAS_WIDE_TRANSPOSE && rows >= 16 && columns >= 16)
        transpose_in_blocks(to, to_row, from, from_column, rows, columns, 16);
    else
        transpose_in_blocks(to, to_row, from, from_column, rows, columns, 4);
}

#endif
