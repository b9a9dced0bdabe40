/* GEMM's cache blocking, and the choice of register tiles. */
#include "gemm_tile.h"

const lite_activation PER_SET(no_activation) = {.kind = ACT_NONE};

typedef void tile_function(gemm_panel *panel, const gemm_run *run);

/* Every tile up to the instruction set's largest, so that no row count wastes work. */
#define TILE_EXISTS(rows, vectors) (rows <= GEMM_ROWS_##vectors)
#define DEFINE_TILE(rows, vectors)                                                    \
    static void direct_##rows##x##vectors(gemm_panel *panel, const gemm_run *run) {   \
        if (TILE_EXISTS(rows, vectors)) gemm_tiles(panel, run, rows, vectors, 0);     \
    }                                                                                 \
    static void gathered_##rows##x##vectors(gemm_panel *panel, const gemm_run *run) { \
        if (TILE_EXISTS(rows, vectors)) gemm_tiles(panel, run, rows, vectors, 1);     \
    }
#define LIST_TILE(rows, vectors) [vectors - 1][rows - 1] = {direct_##rows##x##vectors, gathered_##rows##x##vectors},
#define EACH_HEIGHT(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v) X(7, v) X(8, v)
#define EACH_TILE(X) EACH_HEIGHT(X, 1) EACH_HEIGHT(X, 2) EACH_HEIGHT(X, 3) EACH_HEIGHT(X, 4)

EACH_TILE(DEFINE_TILE)

static tile_function *const tiles[MAX_TILE_VECTORS][MAX_TILE_ROWS][2] = {EACH_TILE(LIST_TILE)};
static const unsigned tile_rows[MAX_TILE_VECTORS] = {GEMM_ROWS_1, GEMM_ROWS_2, GEMM_ROWS_3, GEMM_ROWS_4};

static void skip_rows(gemm_run *run, ptrdiff_t rows, ptrdiff_t a_stride, ptrdiff_t c_stride, ptrdiff_t addend_stride) {
    run->a += rows * a_stride;
    run->c += rows * c_stride;
    if (run->addend) run->addend += rows * addend_stride;
}

/* Cuts a run into tiles whose heights differ by at most one: a low tile at the end would wait on latency. */
static void multiply_run(gemm_panel *panel, gemm_run run, ptrdiff_t vectors) {
    unsigned rows = run.rows, count = (rows + tile_rows[vectors - 1] - 1) / tile_rows[vectors - 1];
    unsigned low = rows / count, taller = rows % count;
    int gathered = panel->offsets != NULL;
    if (taller) {
        run.rows = taller * (low + 1);
        tiles[vectors - 1][low][gathered](panel, &run);
        skip_rows(&run, run.rows, panel->a_stride, panel->c_stride, panel->addend_stride);
    }
    run.rows = (count - taller) * low;
    tiles[vectors - 1][low - 1][gathered](panel, &run);
}

static void multiply_panel(const gemm_queue *queue, ptrdiff_t column, ptrdiff_t used) {
    const gemm_problem *p = queue->problem;
    ptrdiff_t vectors = divide_up(used, V_LANES), width = vectors * V_LANES, block = p->depth;
    if (block > p->blocking->depth_block)
        block = round_up(divide_up(block, divide_up(block, p->blocking->depth_block)), DEPTH_UNROLL);

    gemm_panel panel = {.a_stride = p->a_stride, .c_stride = p->c_stride, .last_lanes = used - width + V_LANES};
    for (ptrdiff_t k = 0; k < p->depth; k += block) {
        int first = k == 0, last = k + block >= p->depth;
        panel.depth = smaller(block, p->depth - k);
        panel.b = p->b + column * p->depth + k * width;
        panel.offsets = p->offsets ? p->offsets + k : NULL;
        panel.bias = first && p->bias ? p->bias + column : NULL;
        panel.addend_stride = first ? p->addend_stride : p->c_stride;
        panel.activation = last ? p->activation : NO_ACTIVATION;
        int ends_b = last && column + used == p->columns.end;
        panel.prefetch = ends_b && p->b_next ? p->b_next : panel.b + panel.depth * width;
        panel.prefetch_end = panel.prefetch + panel.depth * width;
        for (int i = 0; i < queue->run_count; i++) {
            gemm_run run = queue->runs[i];
            run.a += p->offsets ? 0 : k;
            run.c += column;
            /* Later blocks of the depth add to what the earlier ones stored. */
            run.addend = !first ? run.c : run.addend ? run.addend + column : NULL;
            multiply_run(&panel, run, vectors);
            if (last) activate_memory(p->activation, run.c, run.rows, used, p->c_stride);
        }
    }
}

void gemm_flush(gemm_queue *queue) {
    const gemm_problem *p = queue->problem;
    if (queue->run_count)
        for (ptrdiff_t column = p->columns.begin; column < p->columns.end; column += p->blocking->panel)
            multiply_panel(queue, column, smaller(p->blocking->panel, p->columns.end - column));
    queue->run_count = queue->queued_rows = 0;
}

void gemm_begin(gemm_queue *queue, const gemm_problem *problem, ptrdiff_t total_rows) {
    queue->problem = problem;
    queue->run_count = queue->queued_rows = 0;
    queue->block_rows = total_rows;
    if (total_rows > problem->blocking->row_block) {
        ptrdiff_t blocks = divide_up(total_rows, problem->blocking->row_block);
        queue->block_rows = round_up(divide_up(total_rows, blocks), tile_rows[problem->blocking->panel / V_LANES - 1]);
    }
}

static int continues(const gemm_problem *p, gemm_run earlier, const gemm_run *run) {
    skip_rows(&earlier, earlier.rows, p->a_stride, p->c_stride, p->addend_stride);
    return earlier.a == run->a && earlier.c == run->c && earlier.addend == run->addend;
}

void gemm_add(gemm_queue *queue, gemm_run run) {
    const gemm_problem *p = queue->problem;
    while (run.rows > 0) {
        ptrdiff_t rows = smaller(run.rows, queue->block_rows - queue->queued_rows);
        if (queue->run_count && continues(p, queue->runs[queue->run_count - 1], &run))
            queue->runs[queue->run_count - 1].rows += rows;
        else
            queue->runs[queue->run_count++] = (gemm_run){run.a, run.c, run.addend, rows};
        queue->queued_rows += rows;
        if (queue->queued_rows == queue->block_rows || queue->run_count == GEMM_MAX_RUNS) gemm_flush(queue);
        skip_rows(&run, rows, p->a_stride, p->c_stride, p->addend_stride);
        run.rows -= rows;
    }
}
