/* Counts values into equal bins. The bin is worked out in the data's own type, in Paddle's order of operations. */
#include <math.h>

#include "integers.h"

/* ops/histogram.py holds the same list. */
enum { OF_FLOAT32, OF_FLOAT64, OF_INT32, OF_INT64 };

typedef struct {
    lite_ref in, out;
    int64_t count, type, bins;
    int64_t low, high; /* equal bounds ask for the data's range */
    int64_t tallies;   /* how many sets of bins + 1 counters scratch holds: 1 or 4 */
} histogram_args;

static int float_range(const float *in, ptrdiff_t count, float *low, float *high) {
    vf lows = v_set(INFINITY), highs = v_set(-INFINITY);
    for (ptrdiff_t i = 0; i < count; i += V_LANES) {
        vf x = v_load_some(in + i, count - i);
        vi counts = (x == x) & v_first_lanes(count - i);
        lows = v_min(v_select(counts, x, v_set(INFINITY)), lows);
        highs = v_max(v_select(counts, x, v_set(-INFINITY)), highs);
    }
    *low = -v_largest(-lows), *high = v_largest(highs);
    return *low <= *high;
}

/* Neighbours go to different sets of counters, so that a run of like values does not wait on one memory cell.
 * The counter after the last bin takes what is out of range. */
static int count_floats(const histogram_args *args, const float *in, int64_t *out, int64_t *tallies) {
    enum { BLOCK = 256 };
    float low = args->low, high = args->high;
    if (args->low == args->high) {
        if (!float_range(in, args->count, &low, &high)) return 0;
        if (isinf(low) || isinf(high)) return 1;
        if (low == high) low -= 1, high += 1;
    }
    const ptrdiff_t count = args->count, bins = args->bins, apart = args->tallies > 1 ? bins + 1 : 0;
    memset(tallies, 0, args->tallies * (bins + 1) * sizeof *tallies);
    for (ptrdiff_t first = 0; first < count; first += BLOCK) {
        int32_t found[BLOCK];
        for (ptrdiff_t i = 0; i < BLOCK; i += V_LANES) {
            ptrdiff_t left = count - first - i;
            vf x = left > 0 ? v_load_some(in + first + i, left) : v_zero();
            vf place = (x - low) * (float)bins / (high - low);
            place = v_select(place < (float)(bins - 1), place, v_set(bins - 1));
            vi inside = (x >= low) & (x <= high);
            if (left < V_LANES) inside &= v_first_lanes(left);
            vi bin = __builtin_convertvector(v_select(inside, place, v_set(bins)), vi);
            memcpy(found + i, &bin, sizeof bin);
        }
        for (ptrdiff_t i = 0; i < BLOCK; i += 4) {
            UNROLL
            for (int j = 0; j < 4; j++) tallies[j * apart + found[i + j]]++;
        }
    }
    for (ptrdiff_t set = 0; set < args->tallies; set++)
        for (ptrdiff_t bin = 0; bin < bins; bin++) out[bin] += tallies[set * apart + bin];
    return 0;
}

static int count_doubles(const histogram_args *args, const double *in, int64_t *out) {
    double low = args->low, high = args->high, last = args->bins - 1;
    if (args->low == args->high) {
        low = INFINITY, high = -INFINITY;
        for (ptrdiff_t i = 0; i < args->count; i++) low = in[i] < low ? in[i] : low, high = in[i] > high ? in[i] : high;
        if (low > high) return 0;
        if (isinf(low) || isinf(high)) return 1;
        if (low == high) low -= 1, high += 1;
    }
    for (ptrdiff_t i = 0; i < args->count; i++)
        if (in[i] >= low && in[i] <= high) {
            double place = (in[i] - low) * (double)args->bins / (high - low);
            out[(ptrdiff_t)(place < last ? place : last)]++;
        }
    return 0;
}

/* offset * bins / span without overflow, by long multiplication modulo span. Needs offset < span. */
static uint64_t scale_exactly(uint64_t offset, uint64_t bins, uint64_t span) {
    uint64_t product, quotient = 0, rest = 0;
    if (!__builtin_mul_overflow(offset, bins, &product)) return product / span;
    for (int bit = 31; bit >= 0; bit--) {
        quotient = 2 * quotient + (rest >= span - rest);
        rest = rest >= span - rest ? rest - (span - rest) : 2 * rest;
        if (bins >> bit & 1) {
            quotient += rest >= span - offset;
            rest = rest >= span - offset ? rest - (span - offset) : rest + offset;
        }
    }
    return quotient;
}

static int count_integers(const histogram_args *args, const void *in, int64_t *out) {
    const int64_t itemsize = args->type == OF_INT64 ? 8 : 4;
    int64_t low = args->low, high = args->high;
    if (low == high) {
        low = INT64_MAX, high = INT64_MIN;
        for (ptrdiff_t i = 0; i < args->count; i++) {
            int64_t x = integer_at(in, itemsize, i);
            low = x < low ? x : low, high = x > high ? x : high;
        }
        if (low == high) { /* a point widens by 1 each way, which puts it in the middle */
            out[args->bins / 2] = args->count;
            return 0;
        }
    }
    for (ptrdiff_t i = 0; i < args->count; i++) {
        int64_t x = integer_at(in, itemsize, i);
        if (x == high)
            out[args->bins - 1]++;
        else if (x >= low && x < high)
            out[scale_exactly((uint64_t)x - low, args->bins, (uint64_t)high - low)]++;
    }
    return 0;
}

LITE_KERNEL(histogram) {
    const void *in = lite_address(task, args->in);
    int64_t *out = lite_address(task, args->out);
    memset(out, 0, args->bins * sizeof *out);
    if (args->type == OF_FLOAT32) return count_floats(args, in, out, (int64_t *)task->scratch);
    return args->type == OF_FLOAT64 ? count_doubles(args, in, out) : count_integers(args, in, out);
}
