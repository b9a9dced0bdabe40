/* GEMM's cache blocking, and the choice of register tiles.
 *
 * Arithmetic: float pairs quads small_quads bf16 fp16 */
#include "gemm_tile.h"

const lite_activation PER_BUILD(no_activation) = {.kind = ACT_NONE};

typedef void tile_function(gemm_panel *panel, const gemm_run *run);

/* Every tile up to the instruction set's largest, so that no row count wastes work. */
#define TILE_EXISTS(rows, vectors) (rows <= GEMM_ROWS_##vectors)
#define DEFINE_TILE(rows, vectors)                                                    \
    static void direct_##rows##x##vectors(gemm_panel *panel, const gemm_run *run) {   \
        if (TILE_EXISTS(rows, vectors)) gemm_tiles(panel, run, rows, vectors, 0);     \
    }                                                                                 \
    static void gathered_##rows##x##vectors(gemm_panel *panel, const gemm_run *run) { \
        if (DIRECT_TILES_GATHER)                                                      \
            direct_##rows##x##vectors(panel, run);                                    \
        else if (TILE_EXISTS(rows, vectors))                                          \
            gemm_tiles(panel, run, rows, vectors, 1);                                 \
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

/* The width of the next tile in a panel of which `left` vectors remain. It avoids leaving one vector on its own,
 * and cutting a short run into two low tiles. */
static ptrdiff_t tile_vectors(ptrdiff_t left, ptrdiff_t run_rows) {
    enum { WIDEST = GEMM_ROWS_4 ? 4 : GEMM_ROWS_3 ? 3 : 2 };
    if (WIDEST == 4 && left >= 4 && run_rows > GEMM_ROWS_4 && run_rows <= GEMM_ROWS_3) return left == 4 ? 2 : 3;
    return left <= WIDEST ? left : left == WIDEST + 1 ? larger(WIDEST - 1, 2) : WIDEST;
}

/* Rows [k, k + panel->depth) of a panel, against the `used` columns from `column` on. */
static void multiply_block(const gemm_queue *queue, gemm_panel *panel, ptrdiff_t k, ptrdiff_t column, ptrdiff_t used) {
    const gemm_problem *p = queue->problem;
    ptrdiff_t vectors = divide_up(used, V_LANES);
    panel->last_lanes = used - (vectors - 1) * V_LANES;
    for (ptrdiff_t j = 0; j < vectors; j++)
        panel->bias[j] = k == 0 && p->bias ? v_load_some(p->bias + column + j * V_LANES, used - j * V_LANES) : v_zero();
    if (TILES_CAN_RECODE && (panel->recoding = p->recoding)) {
        panel->table = p->table + column * p->recoding->channel_step;
        column /= PER_WORD;
    }
    for (int i = 0; i < queue->run_count; i++) {
        gemm_run run = queue->runs[i];
        run.a += p->offsets ? 0 : k;
        run.c += column;
        /* Later blocks of the depth add to what the earlier ones stored. */
        run.addend = k ? run.c : run.addend ? run.addend + column : NULL;
        multiply_run(panel, run, vectors);
        if (!SUMS_ARE_INTEGERS) activate_memory(panel->activation, run.c, run.rows, used, p->c_stride);
    }
}

static void multiply_panel(const gemm_queue *queue, ptrdiff_t column, ptrdiff_t used) {
    const gemm_problem *p = queue->problem;
    ptrdiff_t width = round_up(used, V_LANES), block = p->depth;
    if (block > p->blocking->depth_block)
        block = round_up(divide_up(block, divide_up(block, p->blocking->depth_block)), DEPTH_UNROLL);

    gemm_panel panel;
    if (PREFETCH_LINES > 1) { /* the tiles share out the fetching of as many weights as they use */
        unsigned height = tile_rows[tile_vectors(width / V_LANES, queue->runs[0].rows) - 1];
        ptrdiff_t tile_count = larger((unsigned)queue->queued_rows / height, 1);
        panel.prefetch_step = smaller(width * DEPTH_UNROLL / tile_count + 1, PREFETCH_LINES * FLOATS_PER_LINE);
    }
    panel.a_stride = p->a_stride, panel.b_stride = width, panel.c_stride = p->c_stride;
    for (ptrdiff_t k = 0; k < p->depth; k += block) {
        const float *b = p->b + column * p->depth + k * width;
        int last = k + block >= p->depth, ends_b = last && column + used == p->columns.end;
        panel.depth = smaller(block, p->depth - k);
        panel.offsets = p->offsets ? p->offsets + k : NULL;
        prepare_depth(&panel);
        panel.addend_stride = k ? p->c_stride : p->addend_stride;
        panel.activation = last ? p->activation : NO_ACTIVATION;
        panel.prefetch = ends_b && p->b_next ? p->b_next : b + panel.depth * width;
        panel.prefetch_end = panel.prefetch + panel.depth * width;
        for (ptrdiff_t done = 0, columns; done < used; done += columns) {
            columns = tile_vectors((width - done) / V_LANES, queue->runs[0].rows) * V_LANES;
            panel.b = b + done;
            multiply_block(queue, &panel, k, column + done, smaller(columns, used - done));
        }
    }
}

void gemm_flush(gemm_queue *queue) {
    const gemm_problem *p = queue->problem;
    const int can_skip_zeros = LITE_ARITHMETIC == LITE_FLOAT || LITE_ARITHMETIC == LITE_BF16;
    if (queue->run_count && !(can_skip_zeros && p->workspace && sparse_gemm(queue)))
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
        ptrdiff_t tile = tile_rows[tile_vectors(problem->blocking->panel / V_LANES, total_rows) - 1];
        queue->block_rows = round_up(divide_up(total_rows, blocks), tile);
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
