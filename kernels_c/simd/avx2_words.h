#define V_NARROW_SATURATES 1

INLINE __m128i load_8_codes(const uint8_t *p) { return _mm_loadl_epi64((const void *)p); }

INLINE vi v_widen(const uint8_t *p) { return (vi)_mm256_cvtepu8_epi32(load_8_codes(p)); }
INLINE vs v_shorts(const uint8_t *p) { return (vs)_mm256_cvtepu8_epi16((__m128i)v_load_codes(p)); }

INLINE vb v_narrow(const vf *values) {
    __m256i shorts = _mm256_packs_epi32(_mm256_cvtps_epi32(values[0]), _mm256_cvtps_epi32(values[1]));
    __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    return (vb)_mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0));
}

#define v_store_some_codes v_store_codes_in_pieces

#if LITE_ARITHMETIC == LITE_PAIRS
INLINE vf v_dot(int slot, vf sum, vf a, vf b) { return v_add_pair_products(slot, sum, a, b); }

INLINE vf v_weave(const uint8_t *const *rows, ptrdiff_t at, int count) {
    if (count == 1) return (vf)v_widen(rows[0] + at);
    return (vf)_mm256_cvtepu8_epi16(_mm_unpacklo_epi8(load_8_codes(rows[0] + at), (__m128i)v_load_codes(rows[1] + at)));
}

#elif LITE_ARITHMETIC == LITE_SMALL_QUADS
#define v_dot v_add_quad_products
#endif
