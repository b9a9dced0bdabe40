INLINE vi v_widen(const uint8_t *p) { return (vi){p[0], p[1], p[2], p[3]}; }
INLINE vs v_shorts(const uint8_t *p) { return (vs){p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]}; }

INLINE vb v_narrow(const vf *values) {
    vb codes;
    UNROLL
    for (int j = 0; j < CODE_VECTORS; j++) {
        vi whole = v_low_bits_rounded(values[j]);
        UNROLL
        for (int i = 0; i < V_LANES; i++) codes[j * V_LANES + i] = (uint8_t)whole[i];
    }
    return codes;
}

#define v_store_some_codes v_store_codes_in_pieces

#if LITE_ARITHMETIC == LITE_PAIRS
INLINE vu first_of_pair(vf words) { return (vu)((vi)((vu)words << 16) >> 16); }
INLINE vu second_of_pair(vf words) { return (vu)((vi)words >> 16); }

INLINE vf v_dot(int slot, vf sum, vf a, vf b) {
    (void)slot;
    return (vf)((vu)sum + first_of_pair(a) * first_of_pair(b) + second_of_pair(a) * second_of_pair(b));
}

INLINE vf v_weave(const uint8_t *const *rows, ptrdiff_t at, int count) {
    return (vf)(count == 1 ? v_widen(rows[0] + at) : v_widen(rows[0] + at) | v_widen(rows[1] + at) << 16);
}
#endif
