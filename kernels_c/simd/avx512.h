#include <immintrin.h>

/* A partial load or store costs no more than a whole one. */
#define V_MASKS_ARE_FREE 1

INLINE __mmask16 v_mask(int count) { return (__mmask16)((1u << count) - 1); }

INLINE vf v_set(float x) { return _mm512_set1_ps(x); }
INLINE vf v_load_part(const float *p, int count) { return _mm512_maskz_loadu_ps(v_mask(count), p); }
INLINE void v_store_part(float *p, vf v, int count) { _mm512_mask_storeu_ps(p, v_mask(count), v); }
INLINE vf v_fma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf v_min(vf a, vf b) { return _mm512_min_ps(a, b); }
INLINE vf v_max(vf a, vf b) { return _mm512_max_ps(a, b); }
INLINE vf v_sqrt(vf a) { return _mm512_sqrt_ps(a); }
