/* The position of the first largest value along the middle axis of [outer, length, inner], where inner is dense.
 * As in Paddle, a NaN never wins, and the position is 0 if nothing does. */
#include <math.h>

#include "integers.h"

typedef struct {
    lite_ref in, out;
    int64_t outer, length, inner, outer_stride, length_stride;
    int64_t out_bytes;
    lite_real sign; /* -1 finds the smallest */
} arg_extreme_args;

/* For each lane, the best value so far and the step at which it came. */
typedef struct {
    vf values;
    vi steps;
} leaders;

INLINE leaders scan_lanes(const float *in, ptrdiff_t steps, ptrdiff_t stride, float sign, ptrdiff_t lanes) {
    leaders best = {v_set(-INFINITY), {0}};
    for (int32_t step = 0; step < steps; step++) {
        vf x = v_load_some(in + step * stride, lanes) * sign;
        vi wins = x > best.values;
        best.values = v_select(wins, x, best.values);
        best.steps = (wins & step) | (~wins & best.steps);
    }
    return best;
}

static ptrdiff_t scan_line(const float *in, ptrdiff_t length, float sign) {
    float best = -INFINITY;
    ptrdiff_t found = 0, i = 0;
    if (length >= 4 * V_LANES) {
        leaders lanes = scan_lanes(in, length / V_LANES, V_LANES, sign, V_LANES);
        for (int lane = 0; lane < V_LANES; lane++) {
            float x = lanes.values[lane];
            ptrdiff_t at = (ptrdiff_t)lanes.steps[lane] * V_LANES + lane;
            if (x > best || (x == best && at < found)) best = x, found = at;
        }
        i = length / V_LANES * V_LANES;
    }
    for (; i < length; i++)
        if (in[i] * sign > best) best = in[i] * sign, found = i;
    return found;
}

/* Short lines, such as the classes of a pixel, go through a vector side by side. */
static vi scan_short_lines(const float *in, ptrdiff_t length, ptrdiff_t apart, float sign, ptrdiff_t lanes) {
    float columns[4 * V_LANES][V_LANES];
    for (ptrdiff_t lane = 0; lane < V_LANES; lane++)
        for (ptrdiff_t i = 0; i < length; i++) columns[i][lane] = in[smaller(lane, lanes - 1) * apart + i];
    return scan_lanes(columns[0], length, V_LANES, sign, V_LANES).steps;
}

static void store_positions(const arg_extreme_args *args, void *out, ptrdiff_t at, vi positions, ptrdiff_t count) {
    for (ptrdiff_t lane = 0; lane < count; lane++) store_integer(out, args->out_bytes, at + lane, positions[lane]);
}

LITE_KERNEL(arg_extreme) {
    const float *in = lite_address(task, args->in), sign = args->sign.value;
    void *out = lite_address(task, args->out);
    ptrdiff_t length = args->length, inner = args->inner, apart = args->outer_stride;
    if (inner == 1 && args->length_stride == 1) {
        ptrdiff_t together = length < 4 * V_LANES ? V_LANES : 1;
        lite_range lines = lite_share(task, args->outer, together);
        for (ptrdiff_t i = lines.begin; i < lines.end; i += together) {
            ptrdiff_t count = smaller(together, lines.end - i);
            vi found = together > 1 ? scan_short_lines(in + i * apart, length, apart, sign, count)
                                    : (vi){scan_line(in + i * apart, length, sign)};
            store_positions(args, out, i, found, count);
        }
        return 0;
    }
    ptrdiff_t vectors = divide_up(inner, V_LANES);
    lite_range share = lite_share(task, args->outer * vectors, 1);
    for (ptrdiff_t i = share.begin; i < share.end; i++) {
        ptrdiff_t block = i / vectors, column = i % vectors * V_LANES, count = smaller(V_LANES, inner - column);
        leaders best = scan_lanes(in + block * apart + column, length, args->length_stride, sign, count);
        store_positions(args, out, block * inner + column, best.steps, count);
    }
    return 0;
}
