/* The thread pool.
 *
 * A job has one part for each thread. A thread takes its own part first, which keeps its rows in its own cache,
 * then any part that nobody has claimed. So a worker that is asleep, descheduled or lost in a fork delays nothing:
 * the caller only ever waits for parts that are under way. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "cores.h"
#include "float_mode.h"
#include "pool.h"

enum {
    CACHE_LINE = 64,
    SPINS_BEFORE_YIELD = 256,
    SPIN_NANOSECONDS = 500000, /* long enough to bridge serial steps and the Python between two runs */
    PATIENT_NANOSECONDS = 200000,
};

typedef struct {
    _Alignas(CACHE_LINE) atomic_uint claimed_for; /* the last job in which this part was taken */
    lite_pool *pool;
    pthread_t thread;
    int started;
} worker;

struct lite_pool {
    _Alignas(CACHE_LINE) atomic_uint job_number;
    lite_work *work;
    void *job;
    int threads;
    atomic_int stopping, sleepers;
    unsigned forks_at_start;
    _Alignas(CACHE_LINE) atomic_int parts_done;
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    pthread_cond_t wake;
    worker workers[];
};

static unsigned forks;
static void count_fork(void) { forks++; }
static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__ARM_ARCH) && __ARM_ARCH >= 7
    __asm__ volatile("yield");
#endif
}

static void take_parts(lite_pool *pool, unsigned job_number, int thread) {
    for (int i = 0; i < pool->threads; i++) {
        int part = (thread + i) % pool->threads;
        atomic_uint *claim = &pool->workers[part].claimed_for;
        unsigned previous = job_number - 1;
        if (atomic_load(claim) == previous && atomic_compare_exchange_strong(claim, &previous, job_number)) {
            pool->work(pool->job, part, pool->threads, thread);
            atomic_fetch_add(&pool->parts_done, 1);
        }
    }
}

static int has_news(lite_pool *pool, unsigned seen) {
    return atomic_load(&pool->job_number) != seen || atomic_load(&pool->stopping);
}

static void wait_for_news(lite_pool *pool, unsigned seen) {
    int64_t deadline = lite_nanoseconds() + SPIN_NANOSECONDS;
    for (unsigned spins = 1; spins % SPINS_BEFORE_YIELD || lite_nanoseconds() < deadline; spins++) {
        if (has_news(pool, seen)) return;
        if (spins % SPINS_BEFORE_YIELD == 0) sched_yield();
        relax();
    }
    pthread_mutex_lock(&pool->lock);
    atomic_fetch_add(&pool->sleepers, 1);
    while (!has_news(pool, seen)) pthread_cond_wait(&pool->wake, &pool->lock);
    atomic_fetch_sub(&pool->sleepers, 1);
    pthread_mutex_unlock(&pool->lock);
}

static void wake_sleepers(lite_pool *pool) {
    if (!atomic_load(&pool->sleepers)) return;
    pthread_mutex_lock(&pool->lock);
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
}

static void *serve(void *argument) {
    worker *self = argument;
    lite_pool *pool = self->pool;
    lite_keep_to_big_cores(pool->threads);
    lite_set_float_mode(LITE_KERNEL_FLOAT_MODE);
    while (!atomic_load(&pool->stopping)) {
        unsigned job_number = atomic_load(&pool->job_number);
        take_parts(pool, job_number, (int)(self - pool->workers));
        wait_for_news(pool, job_number);
    }
    return NULL;
}

static void start_workers(lite_pool *pool) {
    pool->forks_at_start = forks;
    atomic_store(&pool->sleepers, 0);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    /* Signals are for the host program's threads. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (int i = 1; i < pool->threads; i++) {
        worker *w = &pool->workers[i];
        w->pool = pool;
        w->started = pthread_create(&w->thread, NULL, serve, w) == 0;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

lite_pool *lite_pool_create(int threads) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    size_t size = sizeof(lite_pool) + threads * sizeof(worker);
    lite_pool *pool = aligned_alloc(CACHE_LINE, size);
    if (!pool) return NULL;
    memset(pool, 0, size);
    pool->threads = threads;
    start_workers(pool);
    return pool;
}

void lite_pool_destroy(lite_pool *pool) {
    if (pool->forks_at_start == forks) {
        atomic_store(&pool->stopping, 1);
        wake_sleepers(pool);
        for (int i = 1; i < pool->threads; i++)
            if (pool->workers[i].started) pthread_join(pool->workers[i].thread, NULL);
        pthread_cond_destroy(&pool->wake);
        pthread_mutex_destroy(&pool->lock);
    }
    free(pool);
}

/* On a busy machine a yield costs the caller a whole time slice. So it yields only once a part is so late that its
 * worker has probably lost its core. */
static void wait_for_parts(lite_pool *pool) {
    int64_t deadline = 0;
    for (unsigned spins = 1; atomic_load(&pool->parts_done) < pool->threads; spins++) {
        relax();
        if (spins % SPINS_BEFORE_YIELD) continue;
        if (!deadline)
            deadline = lite_nanoseconds() + PATIENT_NANOSECONDS;
        else if (lite_nanoseconds() > deadline)
            sched_yield();
    }
}

void lite_pool_run(lite_pool *pool, lite_work *work, void *job) {
    if (pool->forks_at_start != forks) start_workers(pool);
    pool->work = work;
    pool->job = job;
    atomic_store(&pool->parts_done, 0);
    unsigned job_number = atomic_fetch_add(&pool->job_number, 1) + 1;
    wake_sleepers(pool);
    take_parts(pool, job_number, 0);
    wait_for_parts(pool);
}
