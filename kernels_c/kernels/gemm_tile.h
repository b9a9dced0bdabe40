/* GEMM's register tile. The build defines GEMM_ROWS_n, the rows of a tile that is n vectors wide, or 0. */
#ifndef LITE_GEMM_TILE_H
#define LITE_GEMM_TILE_H

#include "gemm.h"

enum { MAX_TILE_ROWS = 8, MAX_TILE_VECTORS = 4, DEPTH_UNROLL = 4, FLOATS_PER_LINE = 16 };

/* One block of one panel, as the tiles see it. */
typedef struct {
    const float *b, *bias;
    const int32_t *offsets;
    ptrdiff_t depth, a_stride, c_stride, addend_stride;
    int last_lanes; /* the columns in use in the last vector */
    const lite_activation *activation;
    const float *prefetch, *prefetch_end; /* weights still to fetch; each tile takes a part */
} gemm_panel;

INLINE void multiply_step(vf *sums, const float *const *a, ptrdiff_t at, const float *b, int rows, int vectors) {
    vf weights[MAX_TILE_VECTORS];
    UNROLL
    for (int j = 0; j < vectors; j++) weights[j] = v_load(b + j * V_LANES);
    UNROLL
    for (int i = 0; i < rows; i++) {
        vf value = v_set(a[i][at]);
        UNROLL
        for (int j = 0; j < vectors; j++) sums[i * vectors + j] = v_fma(value, weights[j], sums[i * vectors + j]);
    }
}

INLINE void multiply_tile(vf *sums, gemm_panel *panel, const float *first_row, int rows, int vectors, int gathered) {
    const float *a[MAX_TILE_ROWS], *b = panel->b, *prefetch = panel->prefetch;
    const int32_t *offsets = panel->offsets;
    UNROLL
    for (int i = 0; i < rows; i++) a[i] = first_row + i * panel->a_stride;
    ptrdiff_t k = 0, depth = panel->depth;
    for (; k + DEPTH_UNROLL <= depth; k += DEPTH_UNROLL) {
        __builtin_prefetch(prefetch + k * (FLOATS_PER_LINE / DEPTH_UNROLL), 0, 2);
        UNROLL
        for (int u = 0; u < DEPTH_UNROLL; u++, b += vectors * V_LANES)
            multiply_step(sums, a, gathered ? offsets[k + u] : k + u, b, rows, vectors);
    }
    for (; k < depth; k++, b += vectors * V_LANES) multiply_step(sums, a, gathered ? offsets[k] : k, b, rows, vectors);
    prefetch += depth * (FLOATS_PER_LINE / DEPTH_UNROLL);
    if (prefetch < panel->prefetch_end) panel->prefetch = prefetch;
}

INLINE vf load_columns(const gemm_panel *panel, const float *row, int vector, int vectors) {
    return v_load_some(row + vector * V_LANES, vector == vectors - 1 ? panel->last_lanes : V_LANES);
}

INLINE void store_tile(const vf *sums, float *c, ptrdiff_t stride, int rows, int vectors, int last_lanes) {
    UNROLL
    for (int i = 0; i < rows; i++, c += stride) {
        UNROLL
        for (int j = 0; j < vectors; j++)
            v_store_some(c + j * V_LANES, sums[i * vectors + j], j == vectors - 1 ? last_lanes : V_LANES);
    }
}

/* Computes `run->rows` rows, a multiple of `rows`. The last three arguments must be constants. */
INLINE void gemm_tiles(gemm_panel *panel, const gemm_run *run, int rows, int vectors, int gathered) {
    for (ptrdiff_t row = 0; row < run->rows; row += rows) {
        vf sums[MAX_TILE_ROWS * MAX_TILE_VECTORS];
        UNROLL
        for (int j = 0; j < vectors; j++) {
            vf bias = panel->bias ? load_columns(panel, panel->bias, j, vectors) : v_zero();
            UNROLL
            for (int i = 0; i < rows; i++) sums[i * vectors + j] = bias;
        }
        multiply_tile(sums, panel, run->a + row * panel->a_stride, rows, vectors, gathered);
        if (run->addend) {
            const float *addend = run->addend + row * panel->addend_stride;
            UNROLL
            for (int i = 0; i < rows; i++, addend += panel->addend_stride) {
                UNROLL
                for (int j = 0; j < vectors; j++) sums[i * vectors + j] += load_columns(panel, addend, j, vectors);
            }
        }
        activate_registers(panel->activation, sums, rows * vectors);
        float *c = run->c + row * panel->c_stride;
        if (panel->last_lanes == V_LANES)
            store_tile(sums, c, panel->c_stride, rows, vectors, V_LANES);
        else
            store_tile(sums, c, panel->c_stride, rows, vectors, panel->last_lanes);
    }
}

#endif
