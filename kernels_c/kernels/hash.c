/* XXH64 of each row under several seeds, reduced by a modulus. Every supported CPU is little-endian. */
#include "integers.h"

typedef struct {
    lite_ref in, out;
    int64_t rows, row_bytes, element_size, seeds, modulus;
} hash_args;

static const uint64_t PRIME_1 = 0x9E3779B185EBCA87u, PRIME_2 = 0xC2B2AE3D27D4EB4Fu, PRIME_3 = 0x165667B19E3779F9u,
                      PRIME_4 = 0x85EBCA77C2B2AE63u, PRIME_5 = 0x27D4EB2F165667C5u;

INLINE uint64_t rotate(uint64_t x, int bits) { return x << bits | x >> (64 - bits); }
INLINE uint64_t absorb(uint64_t state, uint64_t word) { return rotate(state + word * PRIME_2, 31) * PRIME_1; }

INLINE uint64_t read_bytes(const char *p, size_t count) {
    uint64_t word = 0;
    memcpy(&word, p, count);
    return word;
}

/* `size` is a multiple of 4, as rows hold 32-bit or 64-bit ids. */
INLINE uint64_t xxh64(const char *p, ptrdiff_t size, uint64_t seed) {
    const char *end = p + size;
    uint64_t h = seed + PRIME_5;
    if (size >= 32) {
        uint64_t lanes[4] = {seed + PRIME_1 + PRIME_2, seed + PRIME_2, seed, seed - PRIME_1};
        for (; end - p >= 32; p += 32) {
            UNROLL
            for (int i = 0; i < 4; i++) {
                lanes[i] = absorb(lanes[i], read_bytes(p + 8 * i, 8));
                /* Vector units multiply 64-bit lanes more slowly than the scalar unit, so keep these scalar. */
                if (sizeof(void *) == 8) __asm__("" : "+r"(lanes[i]));
            }
        }
        h = rotate(lanes[0], 1) + rotate(lanes[1], 7) + rotate(lanes[2], 12) + rotate(lanes[3], 18);
        UNROLL
        for (int i = 0; i < 4; i++) h = (h ^ absorb(0, lanes[i])) * PRIME_1 + PRIME_4;
    }
    h += size;
    for (; end - p >= 8; p += 8) h = rotate(h ^ absorb(0, read_bytes(p, 8)), 27) * PRIME_1 + PRIME_4;
    if (p < end) h = rotate(h ^ read_bytes(p, 4) * PRIME_1, 23) * PRIME_2 + PRIME_3;
    h = (h ^ h >> 33) * PRIME_2;
    h = (h ^ h >> 29) * PRIME_3;
    return h ^ h >> 32;
}

/* `reciprocal` is UINT64_MAX / modulus. The quotient that it gives is at most one too small. */
INLINE uint64_t remainder_of(uint64_t value, uint64_t modulus, uint64_t reciprocal) {
#ifdef __SIZEOF_INT128__
    uint64_t rest = value - (uint64_t)((__uint128_t)value * reciprocal >> 64) * modulus;
    return rest >= modulus ? rest - modulus : rest;
#else
    (void)reciprocal;
    return value % modulus;
#endif
}

LITE_KERNEL(hash) {
    const char *in = lite_address(task, args->in);
    void *out = lite_address(task, args->out);
    const ptrdiff_t row_bytes = args->row_bytes, seeds = args->seeds, element_size = args->element_size;
    const uint64_t modulus = args->modulus, reciprocal = UINT64_MAX / modulus;
    lite_range rows = lite_share(task, args->rows, 1);
    for (ptrdiff_t row = rows.begin; row < rows.end; row++)
        for (ptrdiff_t seed = 0; seed < seeds; seed++) {
            uint64_t bucket = remainder_of(xxh64(in + row * row_bytes, row_bytes, seed), modulus, reciprocal);
            store_integer(out, element_size, row * seeds + seed, bucket);
        }
    return 0;
}
