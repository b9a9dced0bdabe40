INLINE vi v_widen(const uint8_t *p) { return (vi)_mm512_cvtepu8_epi32((__m128i)v_load_codes(p)); }
INLINE vs v_shorts(const uint8_t *p) { return (vs)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)p)); }
INLINE vb v_narrow(const vf *values) { return (vb)_mm512_cvtepi32_epi8(_mm512_cvtps_epi32(values[0])); }
INLINE void v_store_some_codes(uint8_t *p, vb codes, int count) {
    _mm_mask_storeu_epi8(p, v_mask(count), (__m128i)codes);
}

#if LITE_ARITHMETIC == LITE_PAIRS
INLINE vf v_dot(int slot, vf sum, vf a, vf b) {
#ifdef V_PINS_REGISTERS
    return v_add_pair_products(slot, sum, a, b);
#else
    return (void)slot, (vf)((vu)sum + (vu)_mm512_madd_epi16((__m512i)a, (__m512i)b));
#endif
}

INLINE vf v_weave(const uint8_t *const *rows, ptrdiff_t at, int count) {
    return (vf)(count == 1 ? v_widen(rows[0] + at) : v_widen(rows[0] + at) | v_widen(rows[1] + at) << 16);
}

#elif LITE_ARITHMETIC == LITE_SMALL_QUADS
INLINE vf v_dot(int slot, vf sum, vf codes, vf weights) {
#ifdef V_PINS_REGISTERS
    return v_add_quad_products(slot, sum, codes, weights);
#else
    __m512i pairs = _mm512_maddubs_epi16((__m512i)codes, (__m512i)weights);
    return (void)slot, (vf)((vu)sum + (vu)_mm512_madd_epi16(pairs, (__m512i)((vs){0} + 1)));
#endif
}

#elif LITE_ARITHMETIC == LITE_QUADS
INLINE vf v_dot(int slot, vf sum, vf codes, vf weights) {
    RETURN_IF_PINNED(slot, sum, "vpdpbusd", codes, weights);
    return (vf)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)codes, (__m512i)weights);
}

/* Each row goes in one quarter of the vector. That makes a 4 x 4 matrix of groups of four codes, which is transposed,
 * and then so is each quarter's matrix of bytes. The bytes of absent rows meet weights of zero. */
INLINE vf v_weave(const uint8_t *const *rows, ptrdiff_t at, int count) {
    if (count == 1) return (vf)v_widen(rows[0] + at);
    __m512i quarters = _mm512_broadcast_i32x4((__m128i)v_load_codes(rows[0] + at));
    quarters = _mm512_inserti32x4(quarters, (__m128i)v_load_codes(rows[1] + at), 1);
    if (count > 2) quarters = _mm512_inserti32x4(quarters, (__m128i)v_load_codes(rows[2] + at), 2);
    if (count > 3) quarters = _mm512_inserti32x4(quarters, (__m128i)v_load_codes(rows[3] + at), 3);
    const vi groups = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    const vb bytes = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    quarters = _mm512_permutexvar_epi32((__m512i)groups, quarters);
    return (vf)_mm512_shuffle_epi8(quarters, _mm512_broadcast_i32x4((__m128i)bytes));
}

#elif LITE_ARITHMETIC == LITE_BF16
INLINE vf v_dot(int slot, vf sum, vf a, vf b) {
    RETURN_IF_PINNED(slot, sum, "vdpbf16ps", a, b);
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

INLINE void v_store_halves(void *p, vf v) {
    __m256bh halves = _mm512_cvtneps_pbh(v);
    memcpy(p, &halves, sizeof halves);
}
#endif
