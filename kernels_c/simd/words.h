/* The vocabulary for operands narrower than a float.
 *
 * A **word** is 32 bits of neighbouring operands along a sum's depth: one float, two 16-bit values or four bytes.
 * Kernels move words as if they were floats, and only the multiply step looks inside. The build compiles such a kernel
 * once for each arithmetic, with LITE_ARITHMETIC set to one of the numbers below. A **code** is a quantised activation,
 * one byte.
 *
 * Each instruction set's `_words.h` header gives:
 *   v_widen(p)                    V_LANES codes as 32-bit integers
 *   v_shorts(p)                   2 * V_LANES codes as 16-bit integers
 *   v_narrow(values)              16 floats in [0, 255], rounded to even, as codes; NaN gives 0
 *   v_store_some_codes(p, v, n)   the first n < 16 of them
 *   v_store_narrowed(p, values, groups, n)
 *                                 in place of v_narrow: stores n codes, from up to V_NARROW_GROUPS times 16 floats
 * and, for each arithmetic that it has:
 *   v_dot(slot, sum, a, b)        sum + the dot product of each word of a with that of b; `slot` as in v_accumulate
 *   v_dot_lane(sum, b, a, lane)   the same with one word of a, where sets multiply by lane
 *   v_weave(rows, at, count)      integers: words of codes, each from the same place in `count` rows
 *   v_store_halves(p, v)          16-bit floats: V_LANES floats, rounded
 *   v_halves(first, second)       bf16: the same for two vectors, as one
 * Codes are read in whole vectors, so the buffers that hold them have CODE_SLACK bytes to spare at their end. */
#ifndef LITE_WORDS_H
#define LITE_WORDS_H

#include "simd.h"

#define LITE_FLOAT 0
#define LITE_PAIRS 1 /* 16-bit integers, summed in 32 bits */
#define LITE_QUADS 2 /* codes times signed bytes, summed in 32 bits */
#define LITE_BF16 3  /* summed in float32 */
#define LITE_FP16 4  /* summed in 16 bits for one block of the depth, even and odd steps apart */
/* Quads, for weights so small that no two neighbouring products pass 16 bits, where x86 would saturate. */
#define LITE_SMALL_QUADS 5

#define OPERANDS_ARE_BYTES (LITE_ARITHMETIC == LITE_QUADS || LITE_ARITHMETIC == LITE_SMALL_QUADS)
#define SUMS_ARE_INTEGERS (LITE_ARITHMETIC == LITE_PAIRS || OPERANDS_ARE_BYTES)

enum { PER_WORD = LITE_ARITHMETIC == LITE_FLOAT ? 1 : OPERANDS_ARE_BYTES ? 4 : 2 };
enum { CODES_AT_ONCE = 16, CODE_VECTORS = CODES_AT_ONCE / V_LANES, CODE_SLACK = 64 };

typedef uint8_t vb __attribute__((vector_size(CODES_AT_ONCE)));
typedef int16_t vs __attribute__((vector_size(V_LANES * 4)));
typedef int16_t vs_unaligned __attribute__((vector_size(V_LANES * 4), aligned(2)));

INLINE vb v_load_codes(const uint8_t *p) {
    vb codes;
    memcpy(&codes, p, sizeof codes);
    return codes;
}

/* Values from 0 to 255, rounded to even, in the lowest byte of each lane. NaN gives 0. */
INLINE vi v_low_bits_rounded(vf x) { return (vi)(x + 8388608.f) & (x == x); }

/* For sets without byte masks. */
INLINE void v_store_codes_in_pieces(uint8_t *p, vb codes, int count) {
    uint64_t halves[2], rest;
    memcpy(halves, &codes, sizeof halves);
    rest = halves[0];
    if (count & 8) memcpy(p, &rest, 8), p += 8, rest = halves[1];
    if (count & 4) memcpy(p, &rest, 4), p += 4, rest >>= 32;
    if (count & 2) memcpy(p, &rest, 2), p += 2, rest >>= 16;
    if (count & 1) *p = (uint8_t)rest;
}

#include LITE_WORDS_HEADER

INLINE void v_store_codes(uint8_t *p, vb codes, ptrdiff_t count) {
    if (__builtin_expect(count >= CODES_AT_ONCE, 1))
        memcpy(p, &codes, sizeof codes);
    else
        v_store_some_codes(p, codes, (int)count);
}

#ifndef V_NARROW_GROUPS
#define V_NARROW_GROUPS 1
#define v_store_narrowed(p, values, groups, count) v_store_codes(p, v_narrow(values), count)
#endif

#if LITE_ARITHMETIC == LITE_FLOAT
#define v_dot v_accumulate
#define v_dot_lane v_fma_lane
#endif

/* Whether v_narrow also takes values outside [0, 255], up to 2^31 in size, and holds them to that range. */
#ifndef V_NARROW_SATURATES
#define V_NARROW_SATURATES 0
#endif

/* What a set subtracts from each code before it multiplies, by flipping that bit. */
#ifndef V_CODE_OFFSET
#define V_CODE_OFFSET 0
#endif

INLINE vf v_add_sums(vf a, vf b) { return SUMS_ARE_INTEGERS ? (vf)((vu)a + (vu)b) : a + b; }

/* A tile's sums before its first step, and as 32-bit values after its last. */
#if LITE_ARITHMETIC != LITE_FP16
#define v_first_sum(bias) (bias)
#define v_last_sum(sum, bias) (sum)
#endif

#endif
