#include <immintrin.h>

#define V_REGISTERS 16
#define V_SQUEEZED_ROWS 1
#define V_MASKS_ARE_FREE 0

INLINE vf v_set(float x) { return _mm256_set1_ps(x); }

INLINE vf v_load_part(const float *p, int count) {
    static const int32_t masks[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return _mm256_maskload_ps(p, _mm256_loadu_si256((const __m256i *)(masks + 8 - count)));
}

/* In pieces, because a masked store takes AMD cores tens of cycles. */
INLINE void v_store_part(float *p, vf v, int count) {
    if (count & 8) v_store(p, v);
    __m128 rest = _mm256_castps256_ps128(v);
    if (count & 4) {
        _mm_storeu_ps(p, rest);
        rest = _mm256_extractf128_ps(v, 1);
        p += 4;
    }
    if (count & 2) {
        memcpy(p, &rest, 2 * sizeof(float));
        rest = _mm_movehl_ps(rest, rest);
        p += 2;
    }
    if (count & 1) _mm_store_ss(p, rest);
}

INLINE vf v_set_quad(const float *p) { return _mm256_broadcast_ps((const void *)p); }
#define v_spread(quads, lane) _mm256_permute_ps(quads, lane * 0x55)
INLINE vf v_permute(vf v, vi lanes) { return _mm256_permutevar8x32_ps(v, (__m256i)lanes); }

INLINE vf v_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf v_min(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf v_max(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf v_sqrt(vf a) { return _mm256_sqrt_ps(a); }

#define V_REGISTER "ymm"
#define V_CONSTRAINT "x"
#define EACH_SUM(...)                       \
    IN_4_REGISTERS(0, 1, 2, 3, __VA_ARGS__) \
    IN_4_REGISTERS(4, 5, 6, 7, __VA_ARGS__) IN_4_REGISTERS(8, 9, 10, 11, __VA_ARGS__)
#define FIRST_FACTOR 12
#define LAST_REGISTER "ymm15"
#define EACH_FACTOR(...) IN_4_REGISTERS(12, 13, 14, 15, __VA_ARGS__)
#include "pinned.h"

/* For each mask, the lanes of its set bits, one to a byte. */
#define LANE_IF(mask, lane) \
    ((uint64_t)((mask) >> (lane) & 1) * (lane) << 8 * __builtin_popcount((mask) & ((1 << (lane)) - 1)))
#define LANES_1(m) \
    LANE_IF(m, 1) | LANE_IF(m, 2) | LANE_IF(m, 3) | LANE_IF(m, 4) | LANE_IF(m, 5) | LANE_IF(m, 6) | LANE_IF(m, 7),
#define LANES_4(m) LANES_1(m) LANES_1(m + 1) LANES_1(m + 2) LANES_1(m + 3)
#define LANES_16(m) LANES_4(m) LANES_4(m + 4) LANES_4(m + 8) LANES_4(m + 12)
#define LANES_64(m) LANES_16(m) LANES_16(m + 16) LANES_16(m + 32) LANES_16(m + 48)

INLINE int v_squeeze(const vf *v, int first, float *const *values, uint8_t *positions) {
    static const uint64_t lanes_of[256] = {LANES_64(0) LANES_64(64) LANES_64(128) LANES_64(192)};
    int mask = _mm256_movemask_ps(_mm256_cmp_ps(*v, _mm256_setzero_ps(), _CMP_NEQ_UQ));
    v_store(*values,
            _mm256_permutevar8x32_ps(*v, _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&lanes_of[mask]))));
    uint64_t numbered = lanes_of[mask] + first * UINT64_C(0x0101010101010101);
    memcpy(positions, &numbered, sizeof numbered);
    return __builtin_popcount(mask);
}
