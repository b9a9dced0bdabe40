/* Stages: kernels that compute a range of output rows, so that threads can split them and chains can interleave them.
 */
#ifndef LITE_STAGE_H
#define LITE_STAGE_H

#include "tape.h"

/* A feature map, of floats unless its kernel says otherwise. Strides count elements. */
typedef struct {
    lite_ref data;
    int64_t height, width, channels;
    int64_t image_stride, row_stride, pixel_stride, channel_stride;
    int64_t ring; /* when not 0, only that many rows are kept, and row y lies at y % ring */
} lite_image;

/* The start of every stage's arguments. Output row y reads `extent` rows of `in` from y * stride - pad on,
 * and row y of `other`. */
typedef struct {
    lite_image out, in, other;
    int64_t batch;
    int64_t extent, stride, pad;
    int64_t granule;               /* rows come in groups of this many */
    int64_t band;                  /* in a chain, the most rows computed at once */
    int64_t in_stage, other_stage; /* which stage of the chain fills that ring, or -1 */
} lite_stage;

enum { LITE_MAX_STAGES = 16 };

/* For elements of `size` bytes. NULL for an absent image. */
INLINE char *lite_row_of(const lite_image *image, const lite_task *task, ptrdiff_t n, ptrdiff_t y, ptrdiff_t size) {
    char *data = lite_address(task, image->data);
    if (!data) return NULL;
    if (image->ring) return data + (unsigned)y % (unsigned)image->ring * (ptrdiff_t)image->row_stride * size;
    return data + (n * (ptrdiff_t)image->image_stride + y * (ptrdiff_t)image->row_stride) * size;
}

INLINE float *lite_row(const lite_image *image, const lite_task *task, ptrdiff_t n, ptrdiff_t y) {
    return (float *)lite_row_of(image, task, n, y, sizeof(float));
}

/* Walks a task's output rows, giving the image `n` and the row `y` within it. */
typedef struct {
    ptrdiff_t n, y, left;
} lite_cursor;

INLINE lite_cursor lite_first_row(const lite_stage *stage, const lite_task *task) {
    ptrdiff_t height = stage->out.height, row = task->first_row;
    return (lite_cursor){row / height, row % height, task->end_row - row};
}

/* `rows` must not pass the end of the current image. */
INLINE void lite_advance(lite_cursor *at, const lite_stage *stage, ptrdiff_t rows) {
    at->left -= rows;
    at->y += rows;
    if (at->y == stage->out.height) at->y = 0, at->n++;
}

#define FOR_EACH_ROW(at, stage, task) \
    for (lite_cursor at = lite_first_row(stage, task); at.left > 0; lite_advance(&at, stage, 1))

/* Runs this task's share of the chain that starts at `first`. */
void lite_run_chain(const lite_step *first, lite_kernel *const *kernels, lite_task *task, int64_t *nanoseconds);

#endif
