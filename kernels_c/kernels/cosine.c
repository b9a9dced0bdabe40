/* The cosine of the angle between each row of X and a row of Y. */
#include "kernel.h"

typedef struct {
    lite_ref x, y, out, x_norms, y_norms;
    int64_t rows, width, y_stride; /* 0 when Y has one row */
} cosine_args;

LITE_KERNEL(cosine) {
    const float *x = lite_address(task, args->x), *y = lite_address(task, args->y);
    float *out = lite_address(task, args->out);
    float *x_norms = lite_address(task, args->x_norms), *y_norms = lite_address(task, args->y_norms);
    lite_range share = lite_share(task, args->rows, 1);
    for (ptrdiff_t row = share.begin; row < share.end; row++) {
        vf xx = v_zero(), yy = xx, xy = xx;
        for (ptrdiff_t i = 0, left = args->width; left > 0; i += V_LANES, left -= V_LANES) {
            vf a = v_load_some(x + row * args->width + i, left), b = v_load_some(y + row * args->y_stride + i, left);
            xx = v_fma(a, a, xx), yy = v_fma(b, b, yy), xy = v_fma(a, b, xy);
        }
        float x_norm = v_sqrt(v_set(v_sum(xx)))[0], y_norm = v_sqrt(v_set(v_sum(yy)))[0];
        out[row] = v_sum(xy) / (x_norm * y_norm);
        if (x_norms) x_norms[row] = x_norm;
        if (y_norms && (args->y_stride || row == 0)) y_norms[row] = y_norm;
    }
    return 0;
}
