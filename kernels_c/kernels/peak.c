/* Multiply-adds on registers alone: the rate that a profile compares each step with. */
#include "kernel.h"

typedef struct {
    lite_ref out; /* one vector, so that the work is not optimised away */
    int64_t rounds;
} peak_args;

/* Enough independent sums to cover the latency of every unit. lite/runtime/report.py counts on this number. */
enum { SUMS = 12 };

LITE_KERNEL(peak) {
    vf sums[SUMS], factor = v_set(1.f / args->rounds), total = v_zero();
    UNROLL
    for (int i = 0; i < SUMS; i++) sums[i] = v_set(i + 1);
    for (ptrdiff_t round = args->rounds; round > 0; round--) {
        UNROLL
        for (int i = 0; i < SUMS; i++) sums[i] = v_fma(sums[i], factor, sums[i]);
    }
    UNROLL
    for (int i = 0; i < SUMS; i++) total += sums[i];
    v_store(lite_address(task, args->out), total);
    return 0;
}
