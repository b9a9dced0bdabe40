/* Arrays of ids, counts and positions, which a model may hold as int32 or as int64. */
#ifndef LITE_INTEGERS_H
#define LITE_INTEGERS_H

#include "kernel.h"

INLINE int64_t integer_at(const void *integers, int64_t itemsize, ptrdiff_t index) {
    return itemsize == 8 ? ((const int64_t *)integers)[index] : ((const int32_t *)integers)[index];
}

INLINE void store_integer(void *integers, int64_t itemsize, ptrdiff_t index, int64_t value) {
    if (itemsize == 8)
        ((int64_t *)integers)[index] = value;
    else
        ((int32_t *)integers)[index] = (int32_t)value;
}

#endif
