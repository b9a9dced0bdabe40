#include <immintrin.h>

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

INLINE vf v_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf v_min(vf a, vf b) { return _mm256_min_ps(a, b); }
INLINE vf v_max(vf a, vf b) { return _mm256_max_ps(a, b); }
INLINE vf v_sqrt(vf a) { return _mm256_sqrt_ps(a); }

/* Stops the compiler from loading a value again for each use. */
#define KEEP_IN_REGISTER(v) __asm__("" : "+x"(v))
