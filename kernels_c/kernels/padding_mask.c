/* Masks the columns of attention scores that stand for trailing padding. */
#include "kernel.h"

typedef struct {
    lite_ref scores, ids, out, pad_begin;
    int64_t blocks, sequences, length, pad_id;
    lite_real mask;
} padding_mask_args;

LITE_KERNEL(padding_mask) {
    const float *scores = lite_address(task, args->scores), *ids = lite_address(task, args->ids);
    float *out = lite_address(task, args->out);
    int32_t *pad_begin = lite_address(task, args->pad_begin);
    const ptrdiff_t length = args->length;
    for (ptrdiff_t i = 0; i < args->sequences; i++, ids += length) {
        ptrdiff_t begin = length;
        /* An id is padding when it truncates to pad_id. The first test keeps the conversion in range. */
        while (begin > 0 && __builtin_fabsf(ids[begin - 1]) < 0x1p62f && (int64_t)ids[begin - 1] == args->pad_id)
            begin--;
        pad_begin[i] = begin;
    }
    const float mask = args->mask.value;
    for (ptrdiff_t block = 0; block < args->blocks; block++) {
        ptrdiff_t kept = pad_begin[block % (ptrdiff_t)args->sequences];
        for (ptrdiff_t row = 0; row < length; row++, scores += length, out += length) {
            copy_floats(out, scores, kept);
            for (ptrdiff_t column = kept; column < length; column++) out[column] = mask;
        }
    }
    return 0;
}
