#include <immintrin.h>

#define V_REGISTERS 32
#define V_SQUEEZED_ROWS 2
/* A partial load or store costs no more than a whole one. */
#define V_MASKS_ARE_FREE 1

INLINE __mmask16 v_mask(int count) { return (__mmask16)((1u << count) - 1); }

INLINE vf v_set(float x) { return _mm512_set1_ps(x); }
INLINE vf v_load_part(const float *p, int count) { return _mm512_maskz_loadu_ps(v_mask(count), p); }
INLINE void v_store_part(float *p, vf v, int count) { _mm512_mask_storeu_ps(p, v_mask(count), v); }
INLINE vf v_set_quad(const float *p) { return _mm512_broadcast_f32x4(_mm_loadu_ps(p)); }
#define v_spread(quads, lane) _mm512_permute_ps(quads, lane * 0x55)
INLINE vf v_permute(vf v, vi lanes) { return (vf)_mm512_permutexvar_epi32((__m512i)lanes, (__m512i)v); }
INLINE vf v_fma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf v_min(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf v_max(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf v_sqrt(vf a) { return _mm512_sqrt_ps(a); }

#define V_JOINS_HALVES
INLINE vf v_load_halves(const float *low, const float *high) {
    return _mm512_shuffle_f32x4(v_load(low), v_load(high), 0x44);
}
INLINE vf v_join_halves(vf low, vf high) { return _mm512_mask_blend_ps(0xFF00, low, high); }
INLINE vf v_swap_halves(vf v) { return _mm512_shuffle_f32x4(v, v, 0x4E); }

#ifdef __AVX512F__ /* the tests also build this header against emulated intrinsics */
#define V_REGISTER "zmm"
#define V_CONSTRAINT "v"
#define EACH_SUM(...)                           \
    IN_4_REGISTERS(0, 1, 2, 3, __VA_ARGS__)     \
    IN_4_REGISTERS(4, 5, 6, 7, __VA_ARGS__)     \
    IN_4_REGISTERS(8, 9, 10, 11, __VA_ARGS__)   \
    IN_4_REGISTERS(12, 13, 14, 15, __VA_ARGS__) \
    IN_4_REGISTERS(16, 17, 18, 19, __VA_ARGS__) IN_4_REGISTERS(20, 21, 22, 23, __VA_ARGS__)
#define FIRST_FACTOR 24
#define LAST_REGISTER "zmm31"
#define EACH_FACTOR(...) IN_4_REGISTERS(24, 25, 26, 27, __VA_ARGS__) IN_4_REGISTERS(28, 29, 30, 31, __VA_ARGS__)
#include "pinned.h"
#else
#define RETURN_IF_PINNED(slot, ...) (void)slot
#endif

/* Compresses in registers and stores whole vectors: a compressing store takes Zen 4 over a hundred cycles. */
INLINE int v_squeeze(const vf *v, int first, float *const *values, uint8_t *positions) {
    const vi magnitudes = (vi){0} + 0x7FFF7FFF; /* of one float, or of two of 16 bits */
    __mmask16 mask = _mm512_test_epi32_mask((__m512i)((vi)v[0] | (vi)v[1]), (__m512i)magnitudes);
    vi numbered = (vi){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
    v_store(values[0], _mm512_mask_compress_ps(v[0], mask, v[0]));
    v_store(values[1], _mm512_mask_compress_ps(v[1], mask, v[1]));
    __m512i kept = _mm512_mask_compress_epi32((__m512i)numbered, mask, (__m512i)numbered);
    _mm_storeu_si128((__m128i *)positions, _mm512_cvtepi32_epi8(kept));
    return __builtin_popcount(mask);
}
