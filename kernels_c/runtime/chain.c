/* The depth-first schedule: the last stage of a chain pulls rows from the ones before it, a band at a time,
 * so that what passes between them stays in small rings and never leaves the cache. */
#include "clock.h"
#include "stage.h"

typedef struct {
    const lite_step *steps[LITE_MAX_STAGES];
    ptrdiff_t done[LITE_MAX_STAGES]; /* the next row of the current image that each stage would compute */
    ptrdiff_t image;
    lite_kernel *const *kernels;
    lite_task *task;
    int64_t *nanoseconds;
} chain;

static const lite_stage *stage_at(const chain *c, ptrdiff_t index) { return (const lite_stage *)c->steps[index]->args; }

static void compute(chain *c, ptrdiff_t index, ptrdiff_t first_row, ptrdiff_t end_row) {
    int64_t start = c->nanoseconds ? lite_nanoseconds() : 0;
    c->task->first_row = first_row;
    c->task->end_row = end_row;
    c->kernels[c->steps[index]->kernel](c->steps[index]->args, c->task);
    if (c->nanoseconds) c->nanoseconds[index] += lite_nanoseconds() - start;
}

/* Makes rows [begin, end) of a stage's output available. */
static void pull(chain *c, ptrdiff_t index, ptrdiff_t begin, ptrdiff_t end) {
    const lite_stage *stage = stage_at(c, index);
    ptrdiff_t height = stage->out.height, granule = stage->granule;
    ptrdiff_t y = larger(c->done[index], larger(begin, 0) / granule * granule);
    end = smaller(round_up(end, granule), height);
    while (y < end) {
        ptrdiff_t next = smaller(y + stage->band, end);
        if (stage->in_stage >= 0)
            pull(c, stage->in_stage, y * stage->stride - stage->pad,
                 (next - 1) * stage->stride - stage->pad + stage->extent);
        if (stage->other_stage >= 0) pull(c, stage->other_stage, y, next);
        compute(c, index, c->image * height + y, c->image * height + next);
        c->done[index] = y = next;
    }
}

/* The share of the batch's rows that falls to a task. Granules restart with each image. */
static lite_range share_rows(const lite_stage *stage, const lite_task *task) {
    ptrdiff_t height = stage->out.height, per_image = divide_up(height, stage->granule);
    lite_range share = lite_share(task, stage->batch * per_image, 1);
    return (lite_range){share.begin / per_image * height + share.begin % per_image * stage->granule,
                        share.end / per_image * height + share.end % per_image * stage->granule};
}

void lite_run_chain(const lite_step *first, lite_kernel *const *kernels, lite_task *task, int64_t *nanoseconds) {
    chain c = {.steps = {first}, .kernels = kernels, .task = task, .nanoseconds = nanoseconds};
    ptrdiff_t last = first->stages - 1;
    for (ptrdiff_t i = 0; i < last; i++)
        c.steps[i + 1] = (const lite_step *)((const int64_t *)c.steps[i] + c.steps[i]->words);

    ptrdiff_t height = stage_at(&c, last)->out.height;
    lite_range rows = {0, stage_at(&c, last)->batch * height};
    if (first->split == LITE_SPLIT_ROWS) {
        rows = share_rows(stage_at(&c, last), task);
        task->part = 0, task->parts = 1;
    }
    if (rows.begin == rows.end) return;
    if (last == 0) {
        compute(&c, 0, rows.begin, rows.end);
        return;
    }
    for (c.image = rows.begin / height; c.image * height < rows.end; c.image++) {
        for (ptrdiff_t i = 0; i <= last; i++) c.done[i] = 0;
        pull(&c, last, rows.begin - c.image * height, rows.end - c.image * height);
    }
}
