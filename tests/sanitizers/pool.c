/* Works the thread pool in the ways that a process does, for ThreadSanitizer to watch.
 *
 * Jobs and results are plain memory, so any ordering that the pool fails to give is a race. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "runtime/pool.h"

enum { MOST_THREADS = 7, POOLS = 12, JOBS = 300, OWNERS = 3 };

typedef struct {
    int round;
    int results[2][MOST_THREADS];
    int scratch[MOST_THREADS];
} job;

static void pause_for(long nanoseconds) { nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL); }

/* Like a step, a part reads what another part of the step before wrote, and uses its thread's scratch. */
static void work(void *argument, int part, int parts, int thread) {
    job *j = argument;
    j->scratch[thread] = j->results[j->round % 2][(part + 1) % parts];
    if (j->round % 16 == part) pause_for(1000); /* lets other threads in, even on one core */
    j->results[(j->round + 1) % 2][part] = j->scratch[thread] + 1;
}

static void run_jobs(lite_pool *pool, int threads) {
    job j = {0};
    for (; j.round < JOBS; j.round++) {
        if (j.round % 100 == 50) pause_for(2000000); /* the workers fall asleep */
        lite_pool_run(pool, work, &j);
        for (int part = 0; part < threads; part++)
            if (j.results[(j.round + 1) % 2][part] != j.round + 1) abort();
    }
}

static void *destroy(void *pool) {
    lite_pool_destroy(pool);
    return NULL;
}

/* Pools end unused, with their workers spinning, and with them asleep; and not on the thread that made them. */
static void *own_pools(void *unused) {
    for (int i = 0; i < POOLS; i++) {
        int threads = 2 + i % (MOST_THREADS - 1);
        lite_pool *pool = lite_pool_create(threads);
        if (i % 5) run_jobs(pool, threads);
        if (i % 2) pause_for(2000000);
        pthread_t other;
        if (pthread_create(&other, NULL, destroy, pool) || pthread_join(other, NULL)) abort();
    }
    return unused;
}

int main(void) {
    pthread_t owners[OWNERS];
    for (int i = 0; i < OWNERS; i++)
        if (pthread_create(&owners[i], NULL, own_pools, NULL)) abort();
    for (int i = 0; i < OWNERS; i++) pthread_join(owners[i], NULL);
    return 0;
}
