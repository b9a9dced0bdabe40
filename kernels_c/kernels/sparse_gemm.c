/* GEMM that skips the zeros of A, of which a ReLU leaves half or more.
 *
 * A block of rows is first squeezed into lists of its other values. A tile is then one row by a whole, wide panel:
 * each value meets one row of the panel, read straight from the L1 cache, so the depth is cut into blocks that fit
 * there. The sums are the same as the dense tiles' but for their order. */
#include "gemm.h"

#ifdef V_LACKS_SQUEEZE
int sparse_gemm(const gemm_queue *queue) { return (void)queue, 0; }
#else

enum { MAX_VECTORS = 12, FLOATS_PER_LINE = 16 };

/* The values that are not zero, block of the depth by block, and within a block row by row. */
typedef struct {
    float *values;
    uint8_t *positions; /* within the block */
    uint16_t *counts;
} nonzeros;

/* What a tile needs beyond its row. The lists and the prefetch advance as rows are done. */
typedef struct {
    nonzeros lists;
    const float *b, *prefetch;
    ptrdiff_t prefetch_lines; /* for each row */
    const float *start;       /* the sums' first values: the bias or zeros; NULL to go on from C */
    ptrdiff_t c_stride, addend_stride;
    int last_lanes;
    const lite_activation *activation;
} sparse_panel;

static void squeeze_rows(const gemm_problem *p, const gemm_run *run, ptrdiff_t first, ptrdiff_t end, nonzeros *to) {
    float *values = to->values;
    uint8_t *positions = to->positions;
    const float *a = run->a;
    for (ptrdiff_t row = 0; row < run->rows; row++, a += p->a_stride) {
        ptrdiff_t count = 0, k = first;
        for (; k + V_LANES <= end; k += V_LANES)
            count +=
                v_squeeze(v_load(a + (p->offsets ? p->offsets[k] : k)), k - first, values + count, positions + count);
        if (k < end) count += v_squeeze(v_load_part(a + k, end - k), k - first, values + count, positions + count);
        *to->counts++ = count;
        values += count, positions += count;
    }
    to->values = values, to->positions = positions;
}

INLINE void add_row_of_b(vf *sums, int set, const float *b, vf factor, ptrdiff_t position, int vectors) {
    b += position * vectors * V_LANES;
    KEEP_POINTER(b);
    UNROLL
    for (int j = 0, slot = set * vectors; j < vectors; j++, slot++)
        sums[slot] = v_accumulate_from(slot, sums[slot], factor, b + j * V_LANES);
}

/* `vectors` must be a constant. */
INLINE void sparse_tiles(sparse_panel *shared, const gemm_run *run, int vectors) {
    sparse_panel s = *shared;
    const float *addend = run->addend;
    float *c = run->c;
    /* A narrow tile has too few sums to cover the latency, so it keeps two sets. */
    const int sets = 2 * vectors <= MAX_VECTORS ? 2 : 1;
#define LANES_OF(j) (j < vectors - 1 ? V_LANES : s.last_lanes)
    for (ptrdiff_t row = run->rows; row > 0; row--, c += s.c_stride) {
        vf sums[MAX_VECTORS];
        const float *start = s.start ? s.start : c;
        UNROLL
        for (int j = 0; j < sets * vectors; j++)
            sums[j] = j < vectors ? v_load_some(start + j * V_LANES, LANES_OF(j)) : v_zero();
        for (ptrdiff_t i = 0; i < s.prefetch_lines; i++, s.prefetch += FLOATS_PER_LINE)
            __builtin_prefetch(s.prefetch, 0, 2);

        ptrdiff_t count = *s.lists.counts++, i = 0;
        for (; i + 4 <= count; i += 4) { /* loads are what limits this loop, so four entries share two */
            vf values = v_set_quad(s.lists.values + i);
            uint32_t positions;
            memcpy(&positions, s.lists.positions + i, sizeof positions);
            add_row_of_b(sums, 0, s.b, v_spread(values, 0), positions & 0xFF, vectors);
            add_row_of_b(sums, sets - 1, s.b, v_spread(values, 1), positions >> 8 & 0xFF, vectors);
            add_row_of_b(sums, 0, s.b, v_spread(values, 2), positions >> 16 & 0xFF, vectors);
            add_row_of_b(sums, sets - 1, s.b, v_spread(values, 3), positions >> 24, vectors);
        }
        for (; i < count; i++) add_row_of_b(sums, 0, s.b, v_set(s.lists.values[i]), s.lists.positions[i], vectors);
        if (sets == 2) {
            UNROLL
            for (int j = 0; j < vectors; j++) sums[j] += sums[vectors + j];
        }
        s.lists.values += count, s.lists.positions += count;

        if (addend) {
            UNROLL
            for (int j = 0; j < vectors; j++) sums[j] += v_load_some(addend + j * V_LANES, LANES_OF(j));
            addend += s.addend_stride;
        }
        activate_registers(s.activation, sums, vectors);
        UNROLL
        for (int j = 0; j < vectors; j++) v_store_some(c + j * V_LANES, sums[j], LANES_OF(j));
    }
    shared->lists = s.lists, shared->prefetch = s.prefetch;
}

typedef void tile_function(sparse_panel *panel, const gemm_run *run);

#define DEFINE_TILE(vectors) \
    static void tiles_##vectors(sparse_panel *panel, const gemm_run *run) { sparse_tiles(panel, run, vectors); }
#define LIST_TILE(vectors) tiles_##vectors,
#define EACH_TILE(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)

EACH_TILE(DEFINE_TILE)

static tile_function *const tiles[MAX_VECTORS] = {EACH_TILE(LIST_TILE)};

static void multiply_panel(const gemm_queue *queue, nonzeros lists, ptrdiff_t column, ptrdiff_t used) {
    static const float zeros[MAX_VECTORS * V_LANES];
    const gemm_problem *p = queue->problem;
    ptrdiff_t vectors = divide_up(used, V_LANES), width = vectors * V_LANES, block = p->blocking->sparse_depth_block;
    sparse_panel panel = {.lists = lists,
                          .c_stride = p->c_stride,
                          .addend_stride = p->addend_stride,
                          .last_lanes = used - width + V_LANES};
    for (ptrdiff_t k = 0; k < p->depth; k += block) {
        ptrdiff_t depth = smaller(block, p->depth - k);
        int last = k + depth == p->depth;
        panel.b = p->b + column * p->depth + k * width;
        panel.prefetch = panel.b + depth * width;
        panel.prefetch_lines = divide_up(depth * width, FLOATS_PER_LINE * queue->queued_rows);
        panel.start = k ? NULL : p->bias ? p->bias + column : zeros;
        panel.activation = last ? p->activation : NO_ACTIVATION;
        for (int i = 0; i < queue->run_count; i++) {
            gemm_run run = queue->runs[i];
            run.c += column;
            run.addend = last && run.addend ? run.addend + column : NULL;
            tiles[vectors - 1](&panel, &run);
            activate_memory(panel.activation, run.c, run.rows, used, p->c_stride);
        }
    }
}

int sparse_gemm(const gemm_queue *queue) {
    const gemm_problem *p = queue->problem;
    ptrdiff_t block = p->blocking->sparse_depth_block, size = queue->queued_rows * p->depth;
    /* Squeezing stores whole vectors, so each list has one to spare. */
    nonzeros lists = {.values = p->workspace};
    lists.counts = (uint16_t *)(lists.values + size + V_LANES);
    lists.positions = (uint8_t *)(lists.counts + queue->queued_rows * divide_up(p->depth, block));

    nonzeros end = lists;
    for (ptrdiff_t k = 0; k < p->depth; k += block) {
        ptrdiff_t next = smaller(k + block, p->depth);
        for (int i = 0; i < queue->run_count; i++) squeeze_rows(p, &queue->runs[i], k, next, &end);
        if ((int64_t)(end.values - lists.values) * 100 > p->blocking->sparse_percent * queue->queued_rows * next)
            return 0;
    }
    for (ptrdiff_t column = p->columns.begin; column < p->columns.end; column += p->blocking->panel)
        multiply_panel(queue, lists, column, smaller(p->blocking->panel, p->columns.end - column));
    return 1;
}

#endif
