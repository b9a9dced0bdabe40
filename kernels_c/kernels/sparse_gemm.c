/* GEMM that skips the zeros of A, of which a ReLU leaves half or more.
 *
 * A tile is SPARSE_ROWS rows by a whole, wide panel. Its rows are first squeezed into lists that leave out the places
 * where all of them are zero; neighbouring pixels have most of their zeros in common. Each place that is left meets
 * one row of the panel, read straight from the L1 cache, so the depth is cut into blocks that fit there.
 * The sums are the same as the dense tiles' but for their order.
 *
 * Arithmetic: float bf16 */
#include "gemm.h"

#ifdef V_LACKS_SQUEEZE
int sparse_gemm(const gemm_queue *queue) { return (void)queue, 0; }
#else

enum { MAX_VECTORS = 12, SPARSE_ROWS = V_SQUEEZED_ROWS, FLOATS_PER_LINE = 16 };

typedef struct {
    const float *a, *addend;
    float *c;
} sparse_row;

/* The places that are kept, block of the depth by block, and within a block tile by tile. */
typedef struct {
    float *values[SPARSE_ROWS];
    uint8_t *positions; /* within the block */
    uint16_t *counts;
} nonzeros;

/* One block of the depth of one panel. The lists advance as tiles are done. */
typedef struct {
    nonzeros lists;
    const sparse_row *rows, *rows_end;
    const float *b, *prefetch;
    ptrdiff_t prefetch_lines; /* for each tile */
    const float *start;       /* the sums' first values: the bias or zeros; NULL to go on from C */
    ptrdiff_t column;
    int last_lanes, has_addend;
    const lite_activation *activation;
} sparse_panel;

INLINE void skip_places(nonzeros *lists, ptrdiff_t count) {
    UNROLL
    for (int r = 0; r < SPARSE_ROWS; r++) lists->values[r] += count;
    lists->positions += count;
}

INLINE void squeeze_vector(const sparse_row *rows, ptrdiff_t at, int lanes, int position, nonzeros *to) {
    vf vectors[SPARSE_ROWS];
    UNROLL
    for (int r = 0; r < SPARSE_ROWS; r++) vectors[r] = v_load_some(rows[r].a + at, lanes);
    skip_places(to, v_squeeze(vectors, position, to->values, to->positions));
}

static nonzeros squeeze_block(const int32_t *offsets, const sparse_row *next, const sparse_row *end, lite_range block,
                              nonzeros to) {
    for (; next < end; next += SPARSE_ROWS) {
        sparse_row rows[SPARSE_ROWS]; /* a copy, which the stores cannot alias */
        memcpy(rows, next, sizeof rows);
        const uint8_t *first = to.positions;
        ptrdiff_t k = block.begin;
        for (; k + V_LANES <= block.end; k += V_LANES)
            squeeze_vector(rows, offsets ? offsets[k] : k, V_LANES, k - block.begin, &to);
        if (k < block.end) squeeze_vector(rows, k, block.end - k, k - block.begin, &to);
        *to.counts++ = to.positions - first;
    }
    return to;
}

INLINE void add_row_of_b(vf *sums, int set, const float *b, const vf *factors, ptrdiff_t position, int vectors) {
    b += position * vectors * V_LANES;
    KEEP_POINTER(b);
    UNROLL
    for (int j = 0; j < vectors; j++, b += V_LANES) {
        int slot = set * SPARSE_ROWS * vectors + j;
        if (SPARSE_ROWS == 1) {
            sums[slot] = v_accumulate_from(slot, sums[slot], factors[0], b);
            continue;
        }
        vf weights = v_factor(0, v_load(b));
        UNROLL
        for (int r = 0; r < SPARSE_ROWS; r++, slot += vectors)
            sums[slot] = v_dot(slot, sums[slot], factors[r], weights);
    }
}

INLINE void multiply_lists(vf *sums, int sets, const float *b, const nonzeros *lists, ptrdiff_t count, int vectors) {
    ptrdiff_t i = 0;
    vf factors[SPARSE_ROWS];
    /* Loads are what limits a lone row, so four of its places share two. */
    for (; SPARSE_ROWS == 1 && i + 4 <= count; i += 4) {
        vf values = v_set_quad(lists->values[0] + i);
        uint32_t positions;
        memcpy(&positions, lists->positions + i, sizeof positions);
        const vf spread[] = {v_spread(values, 0), v_spread(values, 1), v_spread(values, 2), v_spread(values, 3)};
        UNROLL
        for (int u = 0; u < 4; u++) add_row_of_b(sums, u % sets, b, &spread[u], positions >> 8 * u & 0xFF, vectors);
    }
    for (; i < count; i++) {
        UNROLL
        for (int r = 0; r < SPARSE_ROWS; r++) factors[r] = v_set(lists->values[r][i]);
        add_row_of_b(sums, 0, b, factors, lists->positions[i], vectors);
    }
}

/* `vectors` must be a constant. */
INLINE void sparse_tiles(sparse_panel *shared, int vectors) {
    sparse_panel s = *shared;
    /* A narrow, lone row has too few sums to cover the latency, so it keeps two sets. */
    const int size = SPARSE_ROWS * vectors, sets = SPARSE_ROWS == 1 && 2 * vectors <= MAX_VECTORS ? 2 : 1;
#define FOR_EACH_SUM(statement)                                                  \
    UNROLL                                                                       \
    for (int slot = 0; slot < size; slot++) {                                    \
        const sparse_row *row = &rows[slot / vectors];                           \
        ptrdiff_t at = slot % vectors * V_LANES;                                 \
        ptrdiff_t lanes = slot % vectors < vectors - 1 ? V_LANES : s.last_lanes; \
        statement;                                                               \
    }
    for (; s.rows < s.rows_end; s.rows += SPARSE_ROWS) {
        vf sums[SPARSE_ROWS * MAX_VECTORS];
        sparse_row rows[SPARSE_ROWS];
        memcpy(rows, s.rows, sizeof rows);
        FOR_EACH_SUM(sums[slot] = v_load_some((s.start ? s.start : row->c + s.column) + at, lanes))
        UNROLL
        for (int slot = size; slot < sets * size; slot++) sums[slot] = v_zero();
        for (ptrdiff_t i = 0; i < s.prefetch_lines; i++, s.prefetch += FLOATS_PER_LINE)
            __builtin_prefetch(s.prefetch, 0, 2);

        if (SPARSE_ROWS > 1 && s.has_addend) {
            FOR_EACH_SUM((void)lanes; __builtin_prefetch(row->addend + s.column + at))
        }
        ptrdiff_t count = *s.lists.counts++;
        multiply_lists(sums, sets, s.b, &s.lists, count, vectors);
        skip_places(&s.lists, count);
        UNROLL
        for (int slot = size; slot < sets * size; slot++) sums[slot - size] += sums[slot];

        if (s.has_addend) {
            FOR_EACH_SUM(sums[slot] += v_load_some(row->addend + s.column + at, lanes))
        }
        activate_registers(s.activation, sums, size);
        FOR_EACH_SUM(v_store_some(row->c + s.column + at, sums[slot], lanes))
    }
    shared->lists = s.lists;
}

typedef void tile_function(sparse_panel *panel);

#define DEFINE_TILE(vectors) \
    static void tiles_##vectors(sparse_panel *panel) { sparse_tiles(panel, vectors); }
#define LIST_TILE(vectors) tiles_##vectors,
#define EACH_TILE(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)

EACH_TILE(DEFINE_TILE)

static tile_function *const tiles[MAX_VECTORS] = {EACH_TILE(LIST_TILE)};

static void multiply_panel(const gemm_queue *queue, sparse_panel panel, ptrdiff_t used) {
    static const float zeros[MAX_VECTORS * V_LANES];
    const gemm_problem *p = queue->problem;
    ptrdiff_t vectors = divide_up(used, V_LANES), width = vectors * V_LANES, block = p->blocking->sparse_depth_block;
    panel.last_lanes = used - width + V_LANES;
    for (ptrdiff_t k = 0; k < p->depth; k += block) {
        ptrdiff_t depth = smaller(block, p->depth - k);
        int last = k + depth == p->depth;
        panel.b = p->b + panel.column * p->depth + k * width;
        panel.prefetch = panel.b + depth * width;
        panel.prefetch_lines = divide_up(depth * width * SPARSE_ROWS, FLOATS_PER_LINE * queue->queued_rows);
        panel.start = k ? NULL : p->bias ? p->bias + panel.column : zeros;
        panel.has_addend = last && panel.rows->addend;
        panel.activation = last ? p->activation : NO_ACTIVATION;
        tiles[vectors - 1](&panel);
    }
    for (int i = 0; i < queue->run_count; i++)
        activate_memory(p->activation, queue->runs[i].c + panel.column, queue->runs[i].rows, used, p->c_stride);
}

/* The last row fills up the last tile, and is then computed more than once. Returns the end of the list. */
static sparse_row *list_rows(const gemm_queue *queue, sparse_row *to) {
    const gemm_problem *p = queue->problem;
    for (const gemm_run *run = queue->runs; run < queue->runs + queue->run_count; run++)
        for (ptrdiff_t i = 0; i < run->rows; i++)
            *to++ = (sparse_row){run->a + i * p->a_stride, run->addend ? run->addend + i * p->addend_stride : NULL,
                                 run->c + i * p->c_stride};
    for (ptrdiff_t count = queue->queued_rows; count % SPARSE_ROWS; count++, to++) *to = to[-1];
    return to;
}

int sparse_gemm(const gemm_queue *queue) {
    const gemm_problem *p = queue->problem;
    sparse_row *rows = p->workspace, *rows_end = list_rows(queue, rows);
    ptrdiff_t block = p->blocking->sparse_depth_block, tile_count = (rows_end - rows) / SPARSE_ROWS;
    ptrdiff_t room = tile_count * p->depth + V_LANES; /* squeezing stores whole vectors */
    nonzeros lists;
    for (int r = 0; r < SPARSE_ROWS; r++) lists.values[r] = (float *)rows_end + r * room;
    lists.counts = (uint16_t *)(lists.values[SPARSE_ROWS - 1] + room);
    lists.positions = (uint8_t *)(lists.counts + tile_count * divide_up(p->depth, block));

    nonzeros end = lists;
    for (ptrdiff_t k = 0; k < p->depth; k += block) {
        ptrdiff_t next = smaller(k + block, p->depth);
        end = squeeze_block(p->offsets, rows, rows_end, (lite_range){k, next}, end);
        if ((int64_t)(end.positions - lists.positions) * 100 > p->blocking->sparse_percent * tile_count * next)
            return 0;
    }
    for (ptrdiff_t column = p->columns.begin; column < p->columns.end; column += p->blocking->panel)
        multiply_panel(queue, (sparse_panel){.lists = lists, .rows = rows, .rows_end = rows_end, .column = column},
                       smaller(p->blocking->panel, p->columns.end - column));
    return 1;
}

#endif
