/* Turns [rows, columns, 4] offsets into boxes. There is a prior for each column, or with `by_row` for each row. */
#include "../simd/functions.h"
#include "boxes.h"

typedef struct {
    lite_ref priors, variances, deltas, out;
    int64_t rows, columns, by_row;
    int64_t has_own_variances; /* each prior has four; otherwise all share four */
    int64_t pixel;
} box_decode_args;

enum { BLOCK = 64 };

LITE_KERNEL(box_decode) {
    const float *priors = lite_address(task, args->priors), *variances = lite_address(task, args->variances);
    const float *deltas = lite_address(task, args->deltas);
    float *out = lite_address(task, args->out);
    lite_range share = lite_share(task, args->columns, 1);
    ptrdiff_t prior_step = args->by_row ? 0 : 4, variance_step = args->has_own_variances ? prior_step : 0;
    for (ptrdiff_t row = 0; row < args->rows; row++)
        for (ptrdiff_t column = share.begin; column < share.end; column += BLOCK) {
            ptrdiff_t count = smaller(BLOCK, share.end - column), at = 4 * (row * args->columns + column);
            ptrdiff_t first = 4 * (args->by_row ? row : column);
            const float *variance = variances + (args->has_own_variances ? first : 0);
            float scaled[4 * BLOCK], grown[4 * BLOCK];
            for (ptrdiff_t i = 0; i < count; i++)
                for (int k = 0; k < 4; k++)
                    scaled[4 * i + k] = deltas[at + 4 * i + k] * variance[i * variance_step + k];
            for (ptrdiff_t i = 0; i < 4 * count; i += V_LANES)
                v_store(grown + i, v_exp(v_load_some(scaled + i, 4 * count - i)));
            for (ptrdiff_t i = 0; i < count; i++)
                decode_box(out + at + 4 * i, priors + first + i * prior_step, scaled + 4 * i, grown + 4 * i + 2,
                           (float)args->pixel);
        }
    return 0;
}
