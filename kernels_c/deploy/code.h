/* The private part of an exported model. lite/deploy/source.py writes these. */
#ifndef LITE_CODE_H
#define LITE_CODE_H

#include "../runtime/tape.h"
#include "lite_model.h"

typedef struct {
    /* Most words of a tape are small, so each is stored with its sign moved to the lowest bit, then seven bits to a
     * byte from the lowest on, with the top bit set in all bytes but the last. */
    const uint8_t *tape;
    size_t word_count;
    void *const *constants;
    const char *const *failures; /* for each step that can refuse its data, the message */
} lite_variant_code;

struct lite_code {
    const lite_kernel_set *kernels;
    const lite_variant_code *variants;
    const char *const *features; /* what the CPU must have, up to a NULL */
    const char *unsupported;     /* the message if it lacks one */
    size_t arena_size, scratch_size;
    int threads;
};

#endif
