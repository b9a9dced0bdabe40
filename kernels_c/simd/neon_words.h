INLINE uint8x8_t load_8_codes(const uint8_t *p) { return vld1_u8(p); }

INLINE vs v_shorts(const uint8_t *p) { return (vs)vmovl_u8(load_8_codes(p)); }
INLINE vi v_widen(const uint8_t *p) { return (vi)vmovl_u16(vget_low_u16((uint16x8_t)v_shorts(p))); }

INLINE vb v_narrow(const vf *values) {
    uint16x8_t whole[CODE_VECTORS];
    UNROLL
    for (int j = 0; j < CODE_VECTORS; j++)
#ifdef __aarch64__
        whole[j] = (uint16x8_t)vcvtnq_s32_f32(values[j]);
#else
        whole[j] = (uint16x8_t)v_low_bits_rounded(values[j]);
#endif
    uint16x8_t low = vuzpq_u16(whole[0], whole[1]).val[0], high = vuzpq_u16(whole[2], whole[3]).val[0];
    return (vb)vuzpq_u8((uint8x16_t)low, (uint8x16_t)high).val[0];
}

#define v_store_some_codes v_store_codes_in_pieces

#if LITE_ARITHMETIC == LITE_PAIRS
/* A vector of weights holds the first halves of its four words, and then the second halves. So does a woven one. */
INLINE vf v_weave(const uint8_t *const *rows, ptrdiff_t at, int count) {
    uint32x2_t first = (uint32x2_t)load_8_codes(rows[0] + at), second = (uint32x2_t)load_8_codes(rows[count - 1] + at);
    return (vf)vmovl_u8((uint8x8_t)(count == 1 ? first : vzip_u32(first, second).val[0]));
}

INLINE vf v_dot(int slot, vf sum, vf a, vf b) {
    int32x4_t half = vmlal_s16((int32x4_t)sum, vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
    return (void)slot, (vf)vmlal_s16(half, vget_high_s16((int16x8_t)a), vget_high_s16((int16x8_t)b));
}

/* A 16-bit lane can come only from the lower registers. */
#ifdef __aarch64__
#define DOT_LANE(lane, half, first, second)                                                                    \
    __asm__ volatile("smlal %0.4s, %1.4h, %2.h[" #lane " * 2]\n\tsmlal2 %0.4s, %1.8h, %2.h[" #lane " * 2 + 1]" \
                     : "+&w"(sum)                                                                              \
                     : "w"(b), "x"(a))
#else
#define DOT_LANE(lane, half, first, second)                                                                        \
    __asm__ volatile("vmlal.s16 %q0, %e1, %" #half "2[" #first "]\n\tvmlal.s16 %q0, %f1, %" #half "2[" #second "]" \
                     : "+&w"(sum)                                                                                  \
                     : "w"(b), "x"(a))
#endif

#elif LITE_ARITHMETIC == LITE_QUADS
/* sdot takes signed bytes on both sides. */
#define V_CODE_OFFSET 128

INLINE vf v_weave(const uint8_t *const *rows, ptrdiff_t at, int count) {
    uint8x16_t codes[4];
    UNROLL
    for (int i = 0; i < 4; i++) codes[i] = (uint8x16_t)v_load_codes(rows[smaller(i, count - 1)] + at);
    uint16x8_t low = (uint16x8_t)vzip1q_u8(codes[0], codes[1]), high = (uint16x8_t)vzip1q_u8(codes[2], codes[3]);
    return (vf)((vb)vzip1q_u16(low, high) ^ V_CODE_OFFSET);
}

INLINE vf v_dot(int slot, vf sum, vf a, vf b) {
    return (void)slot, (vf)vdotq_s32((int32x4_t)sum, (int8x16_t)a, (int8x16_t)b);
}

#define DOT_LANE(lane, half, first, second) \
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[" #lane "]" : "+w"(sum) : "w"(b), "w"(a))

#elif LITE_ARITHMETIC == LITE_FP16
/* No instruction multiplies by a whole word of a vector, so the tiles load each word into all lanes. */
#undef V_MULTIPLIES_BY_LANE

INLINE vf v_dot(int slot, vf sum, vf a, vf b) {
    (void)slot;
    __asm__ volatile("fmla %0.8h, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b) : "memory");
    return sum;
}

INLINE void v_store_halves(void *p, vf v) { vst1_f16(p, vcvt_f16_f32(v)); }

#define v_first_sum(bias) v_zero()
INLINE vf v_last_sum(vf sum, vf bias) {
    return bias + vpaddq_f32(vcvt_f32_f16(vget_low_f16((float16x8_t)sum)), vcvt_high_f32_f16((float16x8_t)sum));
}
#endif

#ifdef DOT_LANE
INLINE vf v_dot_lane(vf sum, vf b, vf a, int lane) {
    if (lane == 0)
        DOT_LANE(0, e, 0, 1);
    else if (lane == 1)
        DOT_LANE(1, e, 2, 3);
    else if (lane == 2)
        DOT_LANE(2, f, 0, 1);
    else
        DOT_LANE(3, f, 2, 3);
    return sum;
}
#endif
