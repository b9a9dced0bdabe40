#ifndef LITE_POOL_H
#define LITE_POOL_H

#include "../lite.h"

/* `thread` says who runs the part: 0 is the caller. */
typedef void lite_work(void *job, int part, int parts, int thread);

/* Runs every part of a job, and returns when all are done. */
void lite_pool_run(lite_pool *pool, lite_work *work, void *job);

#endif
