/* The public interface of lite's C library: play a tape of kernel calls over a context's memory. */
#ifndef LITE_H
#define LITE_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)
/* cffi: begin */

/* The kernels compiled for one instruction set. */
typedef struct lite_kernel_set lite_kernel_set;

/* Worker threads. They belong to one context, and sleep between runs. */
typedef struct lite_pool lite_pool;

/* What one run writes besides its outputs. A context serves one run at a time. */
typedef struct {
    char *arena;
    char *scratch;         /* one block for each thread */
    size_t scratch_stride; /* bytes from one block to the next */
    lite_pool *pool;       /* NULL runs everything on the caller's thread */
    int64_t *nanoseconds;  /* when not NULL, each step adds its time to its own entry */
    int stop;              /* another thread may set it, to end a run after the current step */
} lite_context;

/* A tape with the kernels and the constants that it refers to by index. */
typedef struct {
    const lite_kernel_set *kernels;
    const int64_t *tape;
    void *const *constants;
} lite_plan;

/* Plays a plan on `externals`, its inputs followed by its outputs.
 * Returns 0, or one more than the index of the step that refused its data. A stopped run's outputs mean nothing. */
int lite_run(const lite_plan *plan, const lite_context *context, void *const *externals);

/* NULL when the library holds no such set. The caller checks that the CPU can run it. */
const lite_kernel_set *lite_find_kernels(const char *instruction_set);

/* The kernel names in the order that tapes number them, separated by spaces. */
const char *lite_kernel_names(void);

/* Whether the CPU and the operating system support a feature, such as "avx2". */
int lite_cpu_has(const char *feature);

/* How many threads can run at full speed: the big cores within the caller's CPU set and the process's quota. */
int lite_usable_cores(void);

/* A pool that splits work `threads` ways, counting the caller. NULL when memory runs out. */
lite_pool *lite_pool_create(int threads);
void lite_pool_destroy(lite_pool *pool);

/* Lays a [depth, columns] matrix out as GEMM panels of `panel` columns, the last one rounded up to `lanes`.
 * The matrix's depth runs over (channel, tap), as a filter's does, and the panels' over (tap, channel). */
void lite_pack_panels(const float *matrix, ptrdiff_t depth, ptrdiff_t columns, ptrdiff_t depth_stride,
                      ptrdiff_t column_stride, ptrdiff_t taps, ptrdiff_t panel, ptrdiff_t lanes, float *packed);

/* Turns [filters, channels, 3, 3] weights into (tile + 2)^2 packed matrices for Winograd F(tile, 3). */
void lite_pack_winograd(const float *weights, ptrdiff_t filters, ptrdiff_t channels, int tile, ptrdiff_t panel,
                        ptrdiff_t lanes, float *packed);

/* cffi: end */
#pragma GCC visibility pop

#endif
