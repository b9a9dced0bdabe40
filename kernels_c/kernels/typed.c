/* Elementwise kernels on dense operands that are not all float32: casts, comparisons, logic and choosing.
 * They are plain loops over a block, which the compiler vectorises. */
#include "kernel.h"

/* ops/elementwise/typed.py and logic.py hold the same lists. */
enum { TYPE_BOOL, TYPE_UINT8, TYPE_INT32, TYPE_INT64, TYPE_FLOAT32 };
enum { LESS, LESS_EQUAL, EQUAL, NOT_EQUAL, AND, OR, XOR, NARROW_EQUAL, NARROW_NOT_EQUAL };

enum { OPERANDS = 3, BLOCK = 128 };

typedef struct {
    lite_ref out, in[OPERANDS];
    struct {
        int64_t bytes;
        int64_t is_single; /* one value stands for all */
    } operands[OPERANDS];
    int64_t count, out_bytes;
    int64_t type;    /* of the inputs */
    int64_t variant; /* a cast's output type, or a relation */
} typed_args;
typedef typed_args cast_args, relate_args, choose_args;

/* Computes exactly BLOCK values: a constant count spares each loop the code for a remainder. */
typedef void block_function(const typed_args *args, void *restrict out, const void *a, const void *b, const void *c);

static int by_blocks(const typed_args *args, const lite_task *task, block_function *compute) {
    int64_t spare[OPERANDS + 1][BLOCK];
    const char *data[OPERANDS];
    for (int k = 0; k < OPERANDS; k++) {
        data[k] = lite_address(task, args->in[k]);
        ptrdiff_t bytes = args->operands[k].bytes;
        if (!args->operands[k].is_single) continue;
        memcpy(spare[k], data[k], bytes);
        for (ptrdiff_t done = bytes; done < BLOCK * bytes; done *= 2) memcpy((char *)spare[k] + done, spare[k], done);
    }
    lite_range share = lite_share(task, args->count, BLOCK);
    for (ptrdiff_t first = share.begin; first < share.end; first += BLOCK) {
        ptrdiff_t count = smaller(BLOCK, share.end - first);
        const void *in[OPERANDS];
        for (int k = 0; k < OPERANDS; k++) {
            ptrdiff_t bytes = args->operands[k].bytes;
            in[k] = spare[k];
            if (!data[k] || args->operands[k].is_single) continue;
            if (count == BLOCK)
                in[k] = data[k] + first * bytes;
            else
                memcpy(memset(spare[k], 0, sizeof spare[k]), data[k] + first * bytes, count * bytes);
        }
        char *out = (char *)lite_address(task, args->out) + first * args->out_bytes;
        compute(args, count == BLOCK ? out : (char *)spare[OPERANDS], in[0], in[1], in[2]);
        if (count < BLOCK) memcpy(out, spare[OPERANDS], count * args->out_bytes);
    }
    return 0;
}

/* Stores `expression` for each `x` of `a` and `y` of `b`. */
#define MAP(from, to, expression)                                \
    for (int i = 0; i < BLOCK; i++) {                            \
        from x = ((const from *)a)[i], y = ((const from *)b)[i]; \
        (void)y, ((to *)out)[i] = (expression);                  \
    }

/* C leaves a float that does not fit undefined. It becomes the lowest integer here, as it does on x86. */
INLINE int32_t to_int32(float x) { return (int32_t)(__builtin_fabsf(x) < 0x1p31f ? x : -0x1p31f); }
INLINE int64_t to_int64(float x) { return (int64_t)(__builtin_fabsf(x) < 0x1p63f ? x : -0x1p63f); }

#define CAST_FROM(from, as_int32, as_int64)              \
    switch (args->variant) {                             \
    case TYPE_BOOL:                                      \
        MAP(from, uint8_t, x != 0) return;               \
    case TYPE_UINT8:                                     \
        MAP(from, uint8_t, (uint8_t)as_int32(x)) return; \
    case TYPE_INT32:                                     \
        MAP(from, int32_t, as_int32(x)) return;          \
    case TYPE_INT64:                                     \
        MAP(from, int64_t, as_int64(x)) return;          \
    default:                                             \
        MAP(from, float, (float)x) return;               \
    }

static void cast_block(const typed_args *args, void *restrict out, const void *a, const void *b, const void *c) {
    b = a, (void)c;
    if (args->type == TYPE_FLOAT32) CAST_FROM(float, to_int32, to_int64)
    if (args->type == TYPE_INT64) CAST_FROM(int64_t, (int32_t), (int64_t))
    if (args->type == TYPE_INT32) CAST_FROM(int32_t, (int32_t), (int64_t))
    CAST_FROM(uint8_t, (int32_t), (int64_t))
}

#define COMPARE(type, is_equal)                             \
    switch (args->variant) {                                \
    case LESS:                                              \
        MAP(type, uint8_t, x < y) return;                   \
    case LESS_EQUAL:                                        \
        MAP(type, uint8_t, x <= y) return;                  \
    default:                                                \
        MAP(type, uint8_t, (is_equal) ^ is_negated) return; \
    }

static void relate_block(const typed_args *args, void *restrict out, const void *a, const void *b, const void *c) {
    (void)c;
    int is_negated = args->variant == NOT_EQUAL || args->variant == NARROW_NOT_EQUAL;
    /* The floats just under Paddle's tolerances, which are the doubles 1e-15 and 1e-8. */
    float tolerance = args->variant >= NARROW_EQUAL ? 9.999999e-16f : 1e-8f;
    if (args->type == TYPE_FLOAT32) COMPARE(float, (x == y) | (__builtin_fabsf(x - y) <= tolerance))
    if (args->type == TYPE_INT64) COMPARE(int64_t, x == y)
    if (args->type == TYPE_INT32) COMPARE(int32_t, x == y)
    switch (args->variant) {
    case AND:
        MAP(uint8_t, uint8_t, x &y) return;
    case OR:
        MAP(uint8_t, uint8_t, x | y) return;
    default:
        MAP(uint8_t, uint8_t, x ^ y) return;
    }
}

static void choose_block(const typed_args *args, void *restrict out, const void *a, const void *b, const void *c) {
    const uint8_t *condition = c;
    if (args->out_bytes == 4) {
        MAP(int32_t, int32_t, condition[i] ? x : y)
    } else {
        MAP(int64_t, int64_t, condition[i] ? x : y)
    }
}

LITE_KERNEL(cast) { return by_blocks(args, task, cast_block); }
LITE_KERNEL(relate) { return by_blocks(args, task, relate_block); }
LITE_KERNEL(choose) { return by_blocks(args, task, choose_block); }
