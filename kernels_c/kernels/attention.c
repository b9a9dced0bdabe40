/* out = softmax(scale * Q K' + mask) V for each head, a block of queries at a time, so the scores stay in the cache. */
#include "gemm.h"
#include "matrices.h"
#include "softmax.h"

typedef struct {
    lite_ref out_data, query_data, key_data, value_data, mask_data;
    lite_matrices out, query, key, value, mask; /* only keys and values may have a column stride other than 1 */
    int64_t count, inner_count, queries, keys, key_size, value_size;
    lite_real scale;
    gemm_blocking score_blocking, value_blocking;
} attention_args;

static void attend(const attention_args *args, const lite_task *task, ptrdiff_t head, lite_range queries) {
    ptrdiff_t inner = args->inner_count, score_stride = round_up(args->keys, V_LANES);
    float *keys = (float *)task->scratch, *values = keys + args->key_size * score_stride;
    float *scores = values + args->keys * round_up(args->value_size, V_LANES);
    lite_pack_panels(matrix_row(task, args->key_data, &args->key, head, inner, 0), args->key_size, args->keys,
                     args->key.column_stride, args->key.row_stride, 1, args->score_blocking.panel, V_LANES, keys);
    for (float *p = keys; p < values; p += V_LANES) v_store(p, v_load(p) * args->scale.value);
    lite_pack_panels(matrix_row(task, args->value_data, &args->value, head, inner, 0), args->keys, args->value_size,
                     args->value.row_stride, args->value.column_stride, 1, args->value_blocking.panel, V_LANES, values);

    gemm_problem scoring = {.blocking = &args->score_blocking,
                            .depth = args->key_size,
                            .columns = {0, args->keys},
                            .a_stride = args->query.row_stride,
                            .c_stride = score_stride,
                            .addend_stride = args->mask.row_stride,
                            .b = keys,
                            .activation = NO_ACTIVATION};
    gemm_problem mixing = {.blocking = &args->value_blocking,
                           .depth = args->keys,
                           .columns = {0, args->value_size},
                           .a_stride = score_stride,
                           .c_stride = args->out.row_stride,
                           .b = values,
                           .activation = NO_ACTIVATION};
    for (ptrdiff_t first = queries.begin; first < queries.end; first += args->score_blocking.row_block) {
        ptrdiff_t rows = smaller(args->score_blocking.row_block, queries.end - first);
        gemm(&scoring, (gemm_run){matrix_row(task, args->query_data, &args->query, head, inner, first), scores,
                                  matrix_row(task, args->mask_data, &args->mask, head, inner, first), rows});
        softmax_rows(scores, score_stride, scores, score_stride, rows, args->keys);
        gemm(&mixing, (gemm_run){scores, matrix_row(task, args->out_data, &args->out, head, inner, first), NULL, rows});
    }
}

LITE_KERNEL(attention) {
    lite_range rows = lite_share(task, args->count * args->queries, 1);
    for (ptrdiff_t head = rows.begin / args->queries; rows.begin < rows.end && head * args->queries < rows.end; head++)
        attend(args, task, head, rows_within(rows, head, args->queries));
    return 0;
}
