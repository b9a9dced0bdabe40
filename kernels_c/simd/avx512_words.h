INLINE vi v_widen(const uint8_t *p) { return (vi)_mm512_cvtepu8_epi32((__m128i)v_load_codes(p)); }
INLINE vs v_shorts(const uint8_t *p) { return (vs)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)p)); }

#define V_NARROW_SATURATES 1
#define V_NARROW_GROUPS 4

/* Packing works within quarters, so it leaves a 4 x 4 matrix of groups of four codes to be transposed. */
INLINE void v_store_narrowed(uint8_t *p, const vf *values, int groups, int count) {
    const vi transposed = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    __m512i whole[4];
    UNROLL
    for (int j = 0; j < 4; j++) whole[j] = _mm512_cvtps_epi32(values[j % groups]);
    __m512i codes = _mm512_packus_epi16(_mm512_packs_epi32(whole[0], whole[1]), _mm512_packs_epi32(whole[2], whole[3]));
    codes = _mm512_permutexvar_epi32((__m512i)transposed, codes);
    if (__builtin_constant_p(count) && count == 64)
        memcpy(p, &codes, sizeof codes);
    else if (groups == 1) /* a narrower store crosses fewer cache lines */
        _mm_mask_storeu_epi8(p, v_mask(count), _mm512_castsi512_si128(codes));
    else if (groups == 2)
        _mm256_mask_storeu_epi8(p, UINT32_MAX >> (32 - count), _mm512_castsi512_si256(codes));
    else
        _mm512_mask_storeu_epi8(p, UINT64_MAX >> (64 - count), codes);
}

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

/* Each row fills one byte of every word. The bytes of absent rows meet weights of zero. */
INLINE vf v_weave(const uint8_t *const *rows, ptrdiff_t at, int count) {
    const __m512i picks = (__m512i)((vi){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x01010101);
    __m512i words = _mm512_shuffle_epi8(_mm512_broadcast_i32x4((__m128i)v_load_codes(rows[0] + at)), picks);
    UNROLL
    for (int i = 1; i < count; i++)
        words = _mm512_mask_shuffle_epi8(words, UINT64_C(0x1111111111111111) << i,
                                         _mm512_broadcast_i32x4((__m128i)v_load_codes(rows[i] + at)), picks);
    return (vf)words;
}

#elif LITE_ARITHMETIC == LITE_BF16
INLINE vf v_dot(int slot, vf sum, vf a, vf b) {
    RETURN_IF_PINNED(slot, sum, "vdpbf16ps", a, b);
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

INLINE vf v_halves(vf first, vf second) { return (vf)_mm512_cvtne2ps_pbh(second, first); }

INLINE void v_store_halves(void *p, vf v) {
    __m256bh halves = _mm512_cvtneps_pbh(v);
    memcpy(p, &halves, sizeof halves);
}
#endif
