/* Replays a tape. */
#include <stdatomic.h>

#include "clock.h"
#include "float_mode.h"
#include "pool.h"
#include "stage.h"

typedef struct {
    const lite_plan *plan;
    const lite_context *context;
    void *const *externals;
    const lite_step *step;
    int64_t *nanoseconds; /* the current step's entry */
    atomic_int refused;
} playback;

static void play_part(void *job, int part, int parts, int thread) {
    playback *p = job;
    lite_task task = {.buffers = ((const lite_tape *)p->plan->tape)->buffers,
                      .constants = p->plan->constants,
                      .externals = p->externals,
                      .arena = p->context->arena,
                      .scratch = p->context->scratch + thread * p->context->scratch_stride,
                      .part = part,
                      .parts = parts};
    lite_kernel *const *kernels = p->plan->kernels->kernels;
    if (p->step->stages)
        lite_run_chain(p->step, kernels, &task, thread == 0 ? p->nanoseconds : NULL);
    else if (kernels[p->step->kernel](p->step->args, &task))
        atomic_store(&p->refused, 1);
}

static void play_step(playback *p) {
    if (p->step->split != LITE_SPLIT_NONE && p->context->pool)
        lite_pool_run(p->context->pool, play_part, p);
    else
        play_part(p, 0, 1, 0);
}

/* A chain's stages time themselves. The rest, such as the wait for other threads, goes to the last one. */
static void play_timed_step(playback *p, ptrdiff_t steps) {
    int64_t rest = 0;
    for (ptrdiff_t i = 0; i < steps; i++) rest += p->nanoseconds[i];
    rest -= lite_nanoseconds();
    play_step(p);
    rest += lite_nanoseconds();
    for (ptrdiff_t i = 0; i < steps; i++) rest -= p->nanoseconds[i];
    p->nanoseconds[steps - 1] += rest;
}

int lite_run(const lite_plan *plan, const lite_context *context, void *const *externals) {
    const lite_tape *tape = (const lite_tape *)plan->tape;
    playback p = {.plan = plan, .context = context, .externals = externals};
    p.step = (const lite_step *)(tape->buffers + tape->buffer_count);

    uintptr_t callers_mode = lite_float_mode();
    lite_set_float_mode(LITE_KERNEL_FLOAT_MODE);
    ptrdiff_t index = 0;
    while (index < tape->step_count && !atomic_load(&p.refused) && !__atomic_load_n(&context->stop, __ATOMIC_RELAXED)) {
        ptrdiff_t steps = larger(p.step->stages, 1);
        if (context->nanoseconds) {
            p.nanoseconds = context->nanoseconds + index;
            play_timed_step(&p, steps);
        } else {
            play_step(&p);
        }
        for (; steps > 0; steps--, index++) p.step = (const lite_step *)((const int64_t *)p.step + p.step->words);
    }
    lite_set_float_mode(callers_mode);
    return atomic_load(&p.refused) ? (int)index : 0;
}
