/* The vector vocabulary that kernels are written against.
 *
 * `vf` holds V_LANES floats and takes the arithmetic operators. Each instruction set's header adds:
 *   v_set(x)                 x in every lane
 *   v_load_part(p, n)        the first n lanes, 1 <= n <= V_LANES, touching no other memory; the rest are 0
 *   v_store_part(p, v, n)    likewise
 *   v_fma(a, b, c)           a * b + c
 *   v_min(a, b), v_max       NaN in b comes through, so a clamp puts its bound first
 *   v_sqrt(a)
 * Sets of more than four lanes add these:
 *   v_permute(v, lanes)      in each lane, the one of v that `lanes` names
 *   v_set_quad(p)            four floats in every group of four lanes
 *   v_spread(v, lane)        one lane of each group of four, in all of that group
 *   v_squeeze(v, first, values, positions)
 *                            of V_SQUEEZED_ROWS vectors, stores the lanes where any is not 0, and `first` plus
 *                            their numbers, and counts them; it may write V_LANES entries to each list
 * A set that defines V_JOINS_HALVES adds these, for gemm_tile.h:
 *   v_load_halves(p, q)      the first half of the vector at p, then that of the one at q
 *   v_join_halves(a, b)      the first half of a, and the second of b
 *   v_swap_halves(v)
 * The build defines V_LANES, and LITE_SIMD_HEADER as the header to use. */
#ifndef LITE_SIMD_H
#define LITE_SIMD_H

#include <string.h>

#include "../runtime/tape.h"

#ifdef __clang__
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 36")
#endif

typedef float vf __attribute__((vector_size(V_LANES * 4)));
typedef int32_t vi __attribute__((vector_size(V_LANES * 4)));
typedef uint32_t vu __attribute__((vector_size(V_LANES * 4)));
typedef float vf_unaligned __attribute__((vector_size(V_LANES * 4), aligned(4)));

INLINE vf v_load(const float *p) { return *(const vf_unaligned *)p; }
INLINE void v_store(float *p, vf v) { *(vf_unaligned *)p = v; }

#include LITE_SIMD_HEADER

/* For register tiles: one of the factors as it is, and sum + a * b. `slot`, a constant, numbers the factor or sum. */
#ifndef V_PINS_REGISTERS
#define v_factor(slot, v) ((void)(slot), v)
#define v_accumulate(slot, sum, a, b) ((void)(slot), v_fma(a, b, sum))
#define v_accumulate_from(slot, sum, a, b) ((void)(slot), v_fma(a, v_load(b), sum))
#endif

/* Hides where a pointer came from, so that the compiler keeps it in one register and loads through it afresh. */
#define KEEP_POINTER(p) __asm__ volatile("" : "+r"(p))

INLINE vf v_zero(void) { return (vf){0}; }
INLINE vf v_select(vi mask, vf yes, vf no) { return (vf)((mask & (vi)yes) | (~mask & (vi)no)); }
INLINE vf v_abs(vf x) { return (vf)((vi)x & INT32_MAX); }
INLINE vf v_clamp(vf x, vf low, vf high) { return v_min(high, v_max(low, x)); }

/* Up to `count` lanes: a whole vector when there are that many. It branches even where masks are free, since Zen 5
 * streams from memory up to three times as slowly through masked loads. */
INLINE vf v_load_some(const float *p, ptrdiff_t count) {
    return __builtin_expect(count >= V_LANES, 1) ? v_load(p) : v_load_part(p, (int)count);
}

INLINE void v_store_some(float *p, vf v, ptrdiff_t count) {
    if (V_MASKS_ARE_FREE && !__builtin_constant_p(count))
        v_store_part(p, v, (int)smaller(count, V_LANES));
    else if (__builtin_expect(count >= V_LANES, 1))
        v_store(p, v);
    else
        v_store_part(p, v, (int)count);
}

INLINE vi v_lane_numbers(void) {
    static const int32_t indices[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    vi lanes;
    memcpy(&lanes, indices, sizeof lanes);
    return lanes;
}

/* True in the first `count` lanes. */
INLINE vi v_first_lanes(ptrdiff_t count) { return v_lane_numbers() < (int32_t)smaller(count, V_LANES); }

typedef float vf_quad __attribute__((vector_size(16)));
typedef union {
    vf whole;
    vf_quad quads[V_LANES / 4];
} vf_quads;

INLINE float v_sum(vf v) {
    vf_quads parts = {v};
    vf_quad sum = parts.quads[0];
    UNROLL
    for (int i = 1; i < V_LANES / 4; i++) sum += parts.quads[i];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

INLINE float v_largest(vf v) {
    float largest = v[0];
    UNROLL
    for (int i = 1; i < V_LANES; i++) largest = largest > v[i] ? largest : v[i];
    return largest;
}

INLINE void copy_floats(float *to, const float *from, ptrdiff_t count) {
    ptrdiff_t i = 0;
    if (V_MASKS_ARE_FREE) /* but working them out is not */
        for (; i + V_LANES < count; i += V_LANES) v_store(to + i, v_load(from + i));
    for (; i < count; i += V_LANES) v_store_some(to + i, v_load_some(from + i, count - i), count - i);
}

#endif
