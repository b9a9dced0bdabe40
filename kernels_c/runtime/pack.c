/* Weight packing. Tile sizes are arguments, so any host can pack for any target. */
#include <string.h>

#include "tape.h"

/* Rows packed together, so that a transposed source is read in whole cache lines. */
enum { DEPTH_BLOCK = 16, MAX_PANEL = 64 };

void lite_pack_panels(const float *matrix, ptrdiff_t depth, ptrdiff_t columns, ptrdiff_t depth_stride,
                      ptrdiff_t column_stride, ptrdiff_t panel, ptrdiff_t lanes, float *packed) {
    for (ptrdiff_t first = 0; first < columns; first += panel) {
        ptrdiff_t used = smaller(panel, columns - first), width = round_up(used, lanes);
        for (ptrdiff_t k = 0; k < depth; k += DEPTH_BLOCK) {
            ptrdiff_t rows = smaller(DEPTH_BLOCK, depth - k);
            const float *from = matrix + first * column_stride + k * depth_stride;
            if (used < width) memset(packed, 0, rows * width * sizeof(float));
            if (column_stride == 1)
                for (ptrdiff_t i = 0; i < rows; i++)
                    memcpy(packed + i * width, from + i * depth_stride, used * sizeof(float));
            else
                for (ptrdiff_t j = 0; j < used; j++)
                    for (ptrdiff_t i = 0; i < rows; i++)
                        packed[i * width + j] = from[j * column_stride + i * depth_stride];
            packed += rows * width;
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
        float taps[9][MAX_PANEL] = {{0}}, half[3][MAX_PANEL];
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
