/* Where the sequences of a batch lie among a tensor's rows. ops/sequence/batch.py describes it to C. */
#ifndef LITE_SEQUENCES_H
#define LITE_SEQUENCES_H

#include "integers.h"

/* It begins with operands and goes on with words, so it follows a kernel's other operands. */
typedef struct {
    lite_ref offsets; /* int64, from a LoD; absent for a padded batch */
    lite_ref lengths; /* of a padded batch; absent when all are full */
    int64_t count, length_size, padded_length;
    int64_t sequence_stride, step_stride; /* in rows */
} lite_sequences;

typedef struct {
    ptrdiff_t first_row;
    ptrdiff_t length; /* negative when the data gives one that is out of range */
} lite_sequence;

static inline lite_sequence sequence_at(const lite_task *task, const lite_sequences *batch, ptrdiff_t index) {
    const int64_t *offsets = lite_address(task, batch->offsets);
    if (offsets) return (lite_sequence){offsets[index], offsets[index + 1] - offsets[index]};
    const void *lengths = lite_address(task, batch->lengths);
    int64_t length = lengths ? integer_at(lengths, batch->length_size, index) : batch->padded_length;
    return (lite_sequence){index * batch->sequence_stride, length < 0 || length > batch->padded_length ? -1 : length};
}

#endif
