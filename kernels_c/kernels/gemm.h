/* The one GEMM core: C = activation(A * B + bias + addend).
 *
 * B is packed by lite_pack_panels. A is read where it lies, as runs of evenly spaced rows that callers queue up,
 * which is how convolutions feed it image rows, ring buffers and strided pixels without copying them.
 * With narrow operands, each "float" of A and B is a word of them, and integer sums take no activation and
 * fill whole vectors. */
#ifndef LITE_GEMM_H
#define LITE_GEMM_H

#include "recoding.h"

/* Whether a tile can turn its sums into codes while they are in registers. */
enum { TILES_CAN_RECODE = LITE_ARITHMETIC == LITE_QUADS && V_NARROW_GROUPS > 1 };

/* The part of a kernel's arguments that says how B is packed and how to block for the cache. */
typedef struct {
    int64_t panel;       /* columns in a panel of B */
    int64_t row_block;   /* rows of A that each panel passes over before the next one is taken */
    int64_t depth_block; /* rows of a panel that are used at a time */
    /* For sparse_gemm, which is tried when the problem has a workspace: */
    int64_t sparse_depth_block; /* at most 256, and a multiple of V_LANES */
    int64_t sparse_percent;     /* it gives way to the dense tiles when more of A than this is not zero */
} gemm_blocking;

typedef struct {
    const float *a;
    float *c;
    const float *addend;
    ptrdiff_t rows;
} gemm_run;

enum { GEMM_MAX_RUNS = 32 };
/* Where C has room for whole vectors, its columns are best rounded up to this. */
enum { GEMM_COLUMN_STEP = V_LANES > 8 ? 8 : V_LANES };

typedef struct {
    const gemm_blocking *blocking;
    ptrdiff_t depth;
    lite_range columns;     /* begins at a panel, and ends at one or at B's last column */
    const int32_t *offsets; /* when not NULL, element k of a row of A lies at row[offsets[k]] */
    ptrdiff_t a_stride, c_stride, addend_stride;
    const float *b;
    const float *b_next; /* when not NULL, the weights that will be needed after these */
    const float *bias;
    const lite_activation *activation;
    void *workspace; /* when not NULL, A is likely to hold many zeros, and any offsets run on for whole vectors */
    /* When not NULL, C and the addend hold codes, though their strides still count words. The depth is one block. */
    const lite_recoding *recoding;
    const float *table;
} gemm_problem;

typedef struct {
    const gemm_problem *problem;
    ptrdiff_t block_rows, queued_rows;
    int run_count;
    gemm_run runs[GEMM_MAX_RUNS];
} gemm_queue;

#define gemm_begin PER_BUILD(gemm_begin)
#define gemm_add PER_BUILD(gemm_add)
#define gemm_flush PER_BUILD(gemm_flush)
#define sparse_gemm PER_BUILD(sparse_gemm)

/* `total_rows` is how many rows will be added, so that they can be cut into even blocks. */
void gemm_begin(gemm_queue *queue, const gemm_problem *problem, ptrdiff_t total_rows);
void gemm_add(gemm_queue *queue, gemm_run run);
void gemm_flush(gemm_queue *queue);

/* Multiplies the queued rows and returns 1, or returns 0 if too few of their values are zero. */
int sparse_gemm(const gemm_queue *queue);

INLINE void gemm(const gemm_problem *problem, gemm_run run) {
    gemm_queue queue;
    gemm_begin(&queue, problem, run.rows);
    gemm_add(&queue, run);
    gemm_flush(&queue);
}

extern const lite_activation PER_BUILD(no_activation);
#define NO_ACTIVATION (&PER_BUILD(no_activation))

#endif
