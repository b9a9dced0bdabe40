/* Calling a model that `lite export` wrote. Link its library with -pthread -lm. */
#ifndef LITE_MODEL_H
#define LITE_MODEL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A dense, row-major tensor. */
typedef struct {
    const char *name;
    const char *dtype; /* as NumPy names it, such as "float32" */
    int rank;
    const int64_t *shape;
    size_t bytes;
} lite_port;

/* The tensors of one set of input shapes, in feed and in fetch order. */
typedef struct {
    const lite_port *inputs, *outputs;
} lite_variant;

typedef struct {
    const char *description;
    int input_count, output_count, variant_count;
    const lite_variant *variants; /* in the order of the --shape options */
    const struct lite_code *code;
} lite_model;

/* Working memory and threads. A session serves one call at a time; a model serves any number of sessions. */
typedef struct lite_session lite_session;

/* Allocates all that the model will need. With `threads` 0 it takes the big cores, up to the number that the model
 * was planned for. Returns NULL on failure, and then sets `*error` unless `error` is NULL. */
lite_session *lite_open(const lite_model *model, int threads, const char **error);

/* Runs the model on the caller's buffers, which must not overlap and must be aligned for their elements.
 * Returns NULL, or a message that says what was refused. */
const char *lite_invoke(lite_session *session, int variant, const void *const *inputs, void *const *outputs);

void lite_close(lite_session *session);

#ifdef __cplusplus
}
#endif

#endif
