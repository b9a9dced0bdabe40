/* The multiply step of gemm_tile.h, for instruction sets that multiply by a lane. */

/* One function holds the loops for both kinds of row, and so one copy of the epilogue, which is most of its code. */
enum { DIRECT_TILES_GATHER = 1 };

/* A gathered row is read as vectors for as long as its offsets come in runs, as they do when the channels are a
 * multiple of the lanes. */
INLINE void prepare_depth(gemm_panel *panel) {
    const int32_t *at = panel->offsets;
    ptrdiff_t whole = panel->depth & -V_LANES, k = at ? 0 : whole;
    while (k < whole && at[k + 1] == at[k] + 1 && at[k + 2] == at[k] + 2 && at[k + 3] == at[k] + 3) k += V_LANES;
    panel->vector_depth = k;
}

/* Where a tile is in its depth. */
typedef struct {
    const float *a[MAX_TILE_ROWS], *b;
    ptrdiff_t b_stride; /* in bytes */
    ptrdiff_t bytes;    /* the position along the depth, counted from the end of its vector part */
} tile_cursor;

/* Multiplies `lanes` values, from `offset` bytes into each row of A, by as many rows of B, and moves on.
 * In-order cores lose cycles whenever they turn from multiplying to anything else, so B is loaded in batches as
 * large as the registers allow, and all counting is done among the loads. */
INLINE void multiply_lanes(vf *sums, tile_cursor *at, ptrdiff_t offset, int lanes, int rows, int vectors) {
    enum { MAX_BATCH = 8 };
    int steps = lanes * vectors, batch = smaller(V_REGISTERS - rows * (vectors + 1), MAX_BATCH);
    vf values[MAX_TILE_ROWS], weights[MAX_BATCH];
    const float *b = NULL;
    UNROLL
    for (int first = 0; first < steps; first += batch) {
        int end = smaller(first + batch, steps);
        UNROLL
        for (int step = first; step < end; step++) {
            if (step % vectors == 0) b = at->b, at->b = (const float *)v_add_now((intptr_t)b, at->b_stride);
            weights[step - first] = v_load_nth(b, step % vectors);
        }
        if (first == 0) {
            UNROLL
            for (int i = 0; i < rows; i++)
                values[i] = lanes > 1 ? v_load_past(at->a[i], offset) : v_load_first_past(at->a[i], offset);
            at->bytes = v_add_now(at->bytes, lanes * sizeof(float));
        }
        UNROLL
        for (int step = first; step < end; step++) {
            UNROLL
            for (int i = 0, slot = step % vectors; i < rows; i++, slot += vectors)
                sums[slot] = v_dot_lane(sums[slot], weights[step - first], values[i], step / vectors);
        }
    }
}

/* An entry of the table of offsets is as wide as a float, so one position serves for both kinds of row. */
INLINE ptrdiff_t offset_in_row(const int32_t *offsets, ptrdiff_t bytes, int gathered) {
    return gathered ? *(const int32_t *)((const char *)offsets + bytes) * (ptrdiff_t)sizeof(float) : bytes;
}

INLINE void multiply_rows(vf *sums, gemm_panel *panel, const float *first_row, int rows, int vectors, int gathered) {
    ptrdiff_t vector_depth = panel->vector_depth, size = sizeof(float);
    tile_cursor at = {.b = panel->b, .b_stride = panel->b_stride * size, .bytes = -vector_depth * size};
    const int32_t *offsets = gathered ? panel->offsets + vector_depth : NULL;
    const float *prefetch = panel->prefetch;
    if (!gathered) first_row += vector_depth;
    UNROLL
    for (int i = 0; i < rows; i++, first_row += panel->a_stride) {
        KEEP_POINTER(first_row);
        at.a[i] = first_row;
    }
    while (at.bytes) {
        ptrdiff_t offset = offset_in_row(offsets, at.bytes, gathered);
        if (!(V_FEW_POINTERS && gathered)) {
            __builtin_prefetch(prefetch, 0, 2);
            prefetch = (const float *)v_add_now((intptr_t)prefetch, FLOATS_PER_LINE * sizeof(float));
        }
        multiply_lanes(sums, &at, offset, V_LANES, rows, vectors);
    }
    if (prefetch < panel->prefetch_end) panel->prefetch = prefetch;
    for (ptrdiff_t end = (panel->depth - vector_depth) * size; at.bytes < end;)
        multiply_lanes(sums, &at, offset_in_row(offsets, at.bytes, gathered), 1, rows, vectors);
}

INLINE void multiply_tile(vf *sums, gemm_panel *panel, const float *first_row, int rows, int vectors, int gathered) {
    if (gathered || panel->offsets)
        multiply_rows(sums, panel, first_row, rows, vectors, 1);
    else
        multiply_rows(sums, panel, first_row, rows, vectors, 0);
}
