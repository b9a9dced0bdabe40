/* Batched matrix multiplication. B is packed beforehand when it is a weight, and here, in scratch, when it is not. */
#include "gemm.h"
#include "matrices.h"

typedef struct {
    lite_ref out_data, a_data, b_data, addend_data, bias;
    lite_matrices out, a, b, addend; /* only B may have a column stride other than 1 */
    int64_t count, inner_count, rows, depth, columns;
    int64_t columns_packed_at_once; /* 0 when B is packed already */
    int64_t split_columns;          /* threads share the columns, so that each reads only part of B */
    gemm_blocking blocking;
    lite_activation activation;
} matmul_args;

static void multiply(const matmul_args *args, const lite_task *task, ptrdiff_t index, lite_range rows,
                     lite_range columns) {
    const float *b = matrix_row(task, args->b_data, &args->b, index, args->inner_count, 0),
                *bias = lite_address(task, args->bias);
    const float *addend = matrix_row(task, args->addend_data, &args->addend, index, args->inner_count, rows.begin);
    const float *a = matrix_row(task, args->a_data, &args->a, index, args->inner_count, rows.begin);
    float *out = matrix_row(task, args->out_data, &args->out, index, args->inner_count, rows.begin);
    gemm_problem problem = {.blocking = &args->blocking,
                            .depth = args->depth,
                            .a_stride = args->a.row_stride,
                            .c_stride = args->out.row_stride,
                            .addend_stride = args->addend.row_stride,
                            .activation = &args->activation};
    ptrdiff_t step = args->columns_packed_at_once ? args->columns_packed_at_once : args->columns;
    for (ptrdiff_t first = columns.begin; first < columns.end; first += step) {
        problem.columns.end = smaller(step, columns.end - first);
        problem.bias = bias ? bias + first : NULL;
        problem.b = args->columns_packed_at_once ? (float *)task->scratch : b + first * args->depth;
        if (args->columns_packed_at_once)
            lite_pack_panels(b + first * args->b.column_stride, args->depth, problem.columns.end, args->b.row_stride,
                             args->b.column_stride, 1, args->blocking.panel, V_LANES, (float *)task->scratch);
        gemm(&problem, (gemm_run){a, out + first, addend ? addend + first : NULL, rows.end - rows.begin});
    }
}

LITE_KERNEL(matmul) {
    lite_range rows = {0, args->count * args->rows}, columns = {0, args->columns};
    if (args->split_columns)
        columns = lite_share(task, args->columns, args->blocking.panel);
    else
        rows = lite_share(task, rows.end, 1);
    for (ptrdiff_t index = rows.begin / args->rows; rows.begin < rows.end && index * args->rows < rows.end; index++)
        multiply(args, task, index, rows_within(rows, index, args->rows), columns);
    return 0;
}
