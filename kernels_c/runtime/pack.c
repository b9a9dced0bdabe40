/* Weight packing. Tile sizes are arguments, so any host can pack for any target. */
#include <string.h>

#include "../simd/transpose.h"

enum { MAX_WINOGRAD_PANEL = 64 };

static void pack_rows(float *restrict to, ptrdiff_t width, const float *restrict from, ptrdiff_t rows,
                      ptrdiff_t columns, ptrdiff_t row_stride, ptrdiff_t column_stride) {
    if (columns < width) memset(to, 0, rows * width * sizeof(float));
    if (row_stride == 1 && rows >= 4 && columns >= 4) {
        transpose((uint32_t *)to, width, (const uint32_t *)from, column_stride, rows, columns);
        return;
    }
    for (; rows > 0; rows--, to += width, from += row_stride) {
        ptrdiff_t j = 0;
        for (; column_stride == 1 && j + 4 <= columns; j += 4) *(quad *)(to + j) = *(const quad *)(from + j);
        for (; j < columns; j++) to[j] = from[j * column_stride];
    }
}

void lite_pack_panels(const float *matrix, ptrdiff_t depth, ptrdiff_t columns, ptrdiff_t depth_stride,
                      ptrdiff_t column_stride, ptrdiff_t taps, ptrdiff_t panel, ptrdiff_t lanes, float *packed) {
    enum { BLOCK = 16 }; /* rows at a time, so that their taps are read while they are in the cache */
    ptrdiff_t channels = depth / taps;
    for (ptrdiff_t first = 0; first < columns; first += panel, packed += depth * panel) {
        ptrdiff_t used = smaller(panel, columns - first), width = round_up(used, lanes);
        for (ptrdiff_t c = 0; c < channels; c += BLOCK) {
            ptrdiff_t rows = smaller(BLOCK, channels - c);
            const float *from = matrix + first * column_stride + c * taps * depth_stride;
            for (ptrdiff_t tap = 0; tap < taps; tap++)
                pack_rows(packed + (tap * channels + c) * width, width, from + tap * depth_stride, rows, used,
                          taps * depth_stride, column_stride);
        }
    }
}

/* The filter transforms G that go with the data transforms in kernels/winograd.c. */
static const float filter_transform_2[4][3] = {{1, 0, 0}, {.5f, .5f, .5f}, {.5f, -.5f, .5f}, {0, 0, 1}};
static const float filter_transform_4[6][3] = {
    {1.f / 4, 0, 0},
    {-1.f / 6, -1.f / 6, -1.f / 6},
    {-1.f / 6, 1.f / 6, -1.f / 6},
    {1.f / 24, 1.f / 12, 1.f / 6},
    {1.f / 24, -1.f / 12, 1.f / 6},
    {0, 0, 1},
};

static void combine(const float factors[3], const float *a, const float *b, const float *c, ptrdiff_t count,
                    float *restrict out) {
    for (ptrdiff_t j = 0; j < count; j++) out[j] = factors[0] * a[j] + factors[1] * b[j] + factors[2] * c[j];
}

void lite_pack_winograd(const float *weights, ptrdiff_t filters, ptrdiff_t channels, int tile, ptrdiff_t panel,
                        ptrdiff_t lanes, float *packed) {
    const float (*transform)[3] = tile == 2 ? filter_transform_2 : filter_transform_4;
    ptrdiff_t span = tile + 2, matrix_size = channels * round_up(filters, lanes);
    for (ptrdiff_t first = 0; first < filters; first += panel) {
        ptrdiff_t used = smaller(panel, filters - first), width = round_up(used, lanes);
        float taps[9][MAX_WINOGRAD_PANEL] = {{0}}, half[3][MAX_WINOGRAD_PANEL];
        for (ptrdiff_t c = 0; c < channels; c++, packed += width) {
            for (ptrdiff_t j = 0; j < used; j++)
                for (int t = 0; t < 9; t++) taps[t][j] = weights[((first + j) * channels + c) * 9 + t];
            for (ptrdiff_t y = 0; y < span; y++) {
                for (int x = 0; x < 3; x++) combine(transform[y], taps[x], taps[3 + x], taps[6 + x], width, half[x]);
                for (ptrdiff_t x = 0; x < span; x++)
                    combine(transform[x], half[0], half[1], half[2], width, packed + (y * span + x) * matrix_size);
            }
        }
    }
}
