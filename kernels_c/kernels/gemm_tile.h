/* GEMM's register tile. The build defines GEMM_ROWS_n, the rows of a tile that is n vectors wide, or 0. */
#ifndef LITE_GEMM_TILE_H
#define LITE_GEMM_TILE_H

#include "gemm.h"

enum { MAX_TILE_ROWS = 8, MAX_TILE_VECTORS = 4, FLOATS_PER_LINE = 16 };
enum { DEPTH_UNROLL = LITE_ARITHMETIC == LITE_FP16 ? 2 : 4 }; /* ARM libraries have to stay small */

enum { PREFETCH_LINES = V_LANES == FLOATS_PER_LINE ? 4 : 1 }; /* the most in that many steps */

/* One block of the columns that a tile spans, as the tiles see it. */
typedef struct {
    vf bias[MAX_TILE_VECTORS];
    const float *b;
    const int32_t *offsets;
    ptrdiff_t depth, a_stride, b_stride, c_stride, addend_stride;
    int last_lanes; /* the columns in use in the last vector */
    const lite_activation *activation;
    const lite_recoding *recoding;
    const float *table;                   /* at the first of these columns */
    const float *prefetch, *prefetch_end; /* weights still to fetch; each tile takes a part */
    ptrdiff_t prefetch_step;              /* how far that moves on in DEPTH_UNROLL steps */
#ifdef V_MULTIPLIES_BY_LANE
    ptrdiff_t vector_depth; /* how much of the depth can be read from A as whole vectors */
#endif
} gemm_panel;

#ifdef V_MULTIPLIES_BY_LANE
#include "gemm_lanes.h"
#else
enum { DIRECT_TILES_GATHER = 0 };

INLINE void prepare_depth(gemm_panel *panel) { (void)panel; }

INLINE void multiply_step(vf *sums, const float *const *a, ptrdiff_t at, const float *b, int first_slot, int rows,
                          int vectors) {
    vf weights[MAX_TILE_VECTORS];
    UNROLL
    for (int j = 0; j < vectors; j++) weights[j] = v_factor(1 + j, v_load(b + j * V_LANES));
    UNROLL
    for (int i = 0; i < rows; i++) {
        vf value = v_factor(0, v_set(a[i][at]));
        UNROLL
        for (int j = 0, slot = first_slot + i * vectors; j < vectors; j++, slot++)
            sums[slot] = v_dot(slot, sums[slot], value, weights[j]);
    }
}

#ifdef V_JOINS_HALVES
/* Where the last vector is at most half full, as with 24 or 40 columns, two steps share it. */
INLINE void multiply_two_steps(vf *sums, const float *const *a, const ptrdiff_t *at, const float *b, ptrdiff_t b_stride,
                               int rows, int vectors) {
    const int last = vectors - 1;
    vf weights[2][MAX_TILE_VECTORS];
    UNROLL
    for (int j = 0; j < 2 * last; j++)
        weights[j % 2][j / 2] = v_factor(3 + j, v_load(b + j % 2 * b_stride + j / 2 * V_LANES));
    vf shared = v_load_halves(b + last * V_LANES, b + b_stride + last * V_LANES);
    UNROLL
    for (int i = 0, slot = 0; i < rows; i++, slot++) {
        vf values[] = {v_factor(0, v_set(a[i][at[0]])), v_factor(1, v_set(a[i][at[1]]))};
        UNROLL
        for (int j = 0; j < last; j++, slot++)
            sums[slot] = v_dot(slot, v_dot(slot, sums[slot], values[0], weights[0][j]), values[1], weights[1][j]);
        sums[slot] = v_dot(slot, sums[slot], v_factor(0, v_join_halves(values[0], values[1])), shared);
    }
}
#endif

INLINE void multiply_tile(vf *sums, gemm_panel *panel, const float *first_row, int rows, int vectors, int gathered) {
    const float *a[MAX_TILE_ROWS], *b = panel->b, *prefetch = panel->prefetch;
    const int32_t *offsets = panel->offsets;
    UNROLL
    for (int i = 0; i < rows; i++, first_row += panel->a_stride) {
        KEEP_POINTER(first_row);
        a[i] = first_row;
    }
    ptrdiff_t k = 0, b_stride = panel->b_stride, unrolled = panel->depth & -DEPTH_UNROLL;
    /* A lone row has too few sums to hide their latency, so its steps take turns with several sets of them. */
    const int turns = rows == 1 && LITE_ARITHMETIC == LITE_FLOAT ? DEPTH_UNROLL : 1;
    UNROLL
    for (int slot = vectors; slot < turns * vectors; slot++) sums[slot] = v_zero();
#ifdef V_JOINS_HALVES
    if ((vectors == 2 || vectors == 3) && rows >= 6 && panel->last_lanes <= V_LANES / 2 && unrolled >= 12) {
        for (; k < unrolled; k += 2, b += 2 * b_stride, prefetch += panel->prefetch_step / 2) {
            const ptrdiff_t at[] = {gathered ? offsets[k] : k, gathered ? offsets[k + 1] : k + 1};
            __builtin_prefetch(prefetch, 0, 2);
            multiply_two_steps(sums, a, at, b, b_stride, rows, vectors);
        }
        UNROLL
        for (int slot = vectors - 1; slot < rows * vectors; slot += vectors)
            sums[slot] = v_add_sums(sums[slot], v_swap_halves(sums[slot]));
    }
#endif
    for (; k < unrolled; k += DEPTH_UNROLL, prefetch += PREFETCH_LINES > 1 ? panel->prefetch_step : FLOATS_PER_LINE) {
        UNROLL
        for (int u = 0; u < DEPTH_UNROLL; u++, b += b_stride) {
            if (u < PREFETCH_LINES) __builtin_prefetch(prefetch + u * FLOATS_PER_LINE, 0, 2);
            KEEP_POINTER(b);
            multiply_step(sums, a, gathered ? offsets[k + u] : k + u, b, u % turns * vectors, rows, vectors);
        }
    }
    UNROLL
    for (int slot = vectors; slot < turns * vectors; slot++) sums[slot % vectors] += sums[slot];
    for (k = unrolled; k < panel->depth; k++, b += b_stride)
        multiply_step(sums, a, gathered ? offsets[k] : k, b, 0, rows, vectors);
    if (prefetch < panel->prefetch_end) panel->prefetch = prefetch;
}
#endif

INLINE vf load_columns(const gemm_panel *panel, const float *row, int vector, int vectors) {
    if (vector < vectors - 1 || SUMS_ARE_INTEGERS) return v_load(row + vector * V_LANES);
    row += vector * V_LANES;
    return V_MASKS_ARE_FREE ? v_load_part(row, panel->last_lanes) : v_load_some(row, panel->last_lanes);
}

INLINE void store_tile(const vf *sums, float *c, ptrdiff_t stride, int rows, int vectors, int last_lanes) {
    UNROLL
    for (int i = 0; i < rows; i++, c += stride) {
        UNROLL
        for (int j = 0; j < vectors; j++)
            v_store_some(c + j * V_LANES, sums[i * vectors + j], j == vectors - 1 ? last_lanes : V_LANES);
    }
}

INLINE void prefetch_rows(const float *row, ptrdiff_t stride, int rows, int lines) {
    UNROLL
    for (int i = 0; i < rows; i++, row += stride) {
        KEEP_POINTER(row);
        UNROLL
        for (int j = 0; j < lines; j++) __builtin_prefetch(row + j * FLOATS_PER_LINE);
    }
}

/* The integer epilogue, a step at a time so that the code for each exists once. */
INLINE void recode_tile(vf *y, const gemm_panel *panel, float *c, const float *residual, int rows, int vectors) {
    const lite_recoding *how = panel->recoding;
#define FOR_EACH_VALUE(statement)                                   \
    UNROLL                                                          \
    for (int j = 0; j < vectors; j++) {                             \
        vf entries[TABLE_ROWS], *value = y + j;                     \
        const float *table = panel->table;                          \
        KEEP_POINTER(table);                                        \
        load_entries(how, table, j * V_LANES, entries);             \
        UNROLL                                                      \
        for (int i = 0; i < rows; i++, value += vectors) statement; \
    }
    FOR_EACH_VALUE(*value = __builtin_convertvector((vi)*value, vf) * entries[SCALE] + entries[BIAS])
    if (residual) {
        FOR_EACH_VALUE(*value += load_values(FROM_CODES, (const char *)(residual + i * panel->addend_stride), j, 0) *
                                 entries[RESIDUAL_SCALE])
    }
    if (how->curve.kind == ACT_GATE) {
        FOR_EACH_VALUE(*value = finish(how, CURVE_GATE, *value, entries))
    }
    if (!how->only_saturates) {
        FOR_EACH_VALUE(*value = v_clamp(*value, entries[LOW], entries[HIGH]))
    }
    const ptrdiff_t stride = panel->c_stride;
    const int count = (vectors - 1) * V_LANES + panel->last_lanes;
    UNROLL
    for (int i = 0; i < rows; i++, c += stride) v_store_narrowed((uint8_t *)c, y + i * vectors, vectors, count);
}

/* Computes `run->rows` rows, a multiple of `rows`. The last three arguments must be constants. */
INLINE void gemm_tiles(gemm_panel *panel, const gemm_run *run, int rows, int vectors, int gathered) {
    const float *a = run->a, *addend = run->addend;
    float *c = run->c;
    for (ptrdiff_t left = run->rows; left > 0; left -= rows, a += rows * panel->a_stride, c += rows * panel->c_stride) {
        vf sums[MAX_TILE_ROWS * MAX_TILE_VECTORS];
        UNROLL
        for (int slot = 0; slot < rows * vectors; slot++) sums[slot] = v_first_sum(panel->bias[slot % vectors]);
        if (PREFETCH_LINES > 1) {
            const int lines = TILES_CAN_RECODE ? 1 : vectors;
            if (addend) prefetch_rows(addend, panel->addend_stride, rows, lines);
            prefetch_rows(c, panel->c_stride, rows, lines);
        }
        multiply_tile(sums, panel, a, rows, vectors, gathered);
        if (TILES_CAN_RECODE && panel->recoding) {
            recode_tile(sums, panel, c, addend, rows, vectors);
            if (addend) addend += rows * panel->addend_stride;
            continue;
        }
        UNROLL
        for (int slot = 0; slot < rows * vectors; slot++)
            sums[slot] = v_last_sum(sums[slot], panel->bias[slot % vectors]);
        if (addend) {
            UNROLL
            for (int i = 0; i < rows; i++, addend += panel->addend_stride) {
                UNROLL
                for (int j = 0; j < vectors; j++)
                    sums[i * vectors + j] = v_add_sums(sums[i * vectors + j], load_columns(panel, addend, j, vectors));
            }
        }
        if (!SUMS_ARE_INTEGERS) activate_registers(panel->activation, sums, rows * vectors);
        if (SUMS_ARE_INTEGERS || (!V_MASKS_ARE_FREE && __builtin_expect(panel->last_lanes == V_LANES, 1)))
            store_tile(sums, c, panel->c_stride, rows, vectors, V_LANES);
        else
            store_tile(sums, c, panel->c_stride, rows, vectors, panel->last_lanes);
    }
}

#endif
