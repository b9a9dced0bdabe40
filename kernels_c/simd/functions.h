/* Transcendental functions on vectors. The series are Taylor's or minimax fits; each relative error is under 1e-6. */
#ifndef LITE_FUNCTIONS_H
#define LITE_FUNCTIONS_H

#include "simd.h"

/* To the nearest whole number, for magnitudes under 2^23, past which a float has no fraction.
 * A `tie` of 0.5 takes ties away from zero; infinity leaves them at the even neighbour. */
INLINE vf v_round(vf x, float tie) {
    vf size = v_abs(x), even = (size + 8388608.f) - 8388608.f;
    vf whole = v_select(size - even == tie, even + 1.f, even);
    return (vf)((vi)whole | ((vi)x & INT32_MIN));
}

/* Coefficients run from the constant term up. */
INLINE vf v_polynomial(vf x, const float *coefficients, int count) {
    vf sum = v_set(coefficients[count - 1]);
    UNROLL
    for (int i = count - 2; i >= 0; i--) sum = v_fma(sum, x, v_set(coefficients[i]));
    return sum;
}

/* e^x / 2 for -87 <= x <= 89, which gives 0 at the low end. Halving keeps the exponent in range at the high end. */
INLINE vf v_half_exp(vf x) {
    static const float series[] = {1, 0.999999702f, 0.499991506f, 0.166676372f, 0.0418979675f, 0.00829030760f};
    /* Adding 1.5 * 2^23 rounds to an integer, which then sits in the low bits; 126 is the exponent bias less one. */
    const vf rounder = v_set(12582912.f + 126);
    vf biased = v_fma(x, v_set(1.44269504f), rounder), n = biased - rounder;
    vf rest = v_fma(n, v_set(2.12194440e-4f), v_fma(n, v_set(-0.693359375f), x)); /* ln 2, in two parts */
    return v_polynomial(rest, series, 6) * (vf)((vu)biased << 23);
}

INLINE vf v_exp(vf x) { return v_half_exp(v_clamp(x, v_set(-87), v_set(89))) * 2.f; }

INLINE vf v_expm1(vf x) {
    static const float series[] = {1, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720, 1.f / 5040};
    return v_select(v_abs(x) < 0.5f, x * v_polynomial(x, series, 7), v_exp(x) - 1.f);
}

/* log(1 + x) for -0.5 <= x <= 1, as 2 atanh(x / (2 + x)). */
INLINE vf v_log1p_near_zero(vf x) {
    static const float series[] = {2, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9, 2.f / 11, 2.f / 13};
    vf ratio = x / (x + 2.f);
    return ratio * v_polynomial(ratio * ratio, series, 7);
}

/* Denormals count as 0, as they do everywhere on a tape. */
INLINE vf v_log(vf x) {
    /* x is 2^exponent times a number between sqrt(1/2) and sqrt(2). */
    vi exponent = (vi)((vu)x - (vu)v_set(0.707106781f)) >> 23;
    vf rest = (vf)((vu)x - ((vu)exponent << 23));
    vf result = v_fma(__builtin_convertvector(exponent, vf), v_set(0.693147181f), v_log1p_near_zero(rest - 1.f));
    result = v_select(x < __builtin_inff(), result, x);
    return v_select(x < 0x1p-126f, v_select(x < 0.f, v_set(__builtin_nanf("")), v_set(-__builtin_inff())), result);
}

INLINE vf v_softplus(vf x) { return v_max(v_zero(), x) + v_log1p_near_zero(v_exp(-v_abs(x))); }

INLINE vf v_sigmoid(vf x) { return 0.5f / (v_half_exp(v_clamp(-x, v_set(-87), v_set(89))) + 0.5f); }

INLINE vf v_tanh(vf x) {
    static const float series[] = {1, -1.f / 3, 2.f / 15, -17.f / 315, 62.f / 2835};
    vf near_zero = x * v_polynomial(x * x, series, 5);
    return v_select(v_abs(x) < 0.3f, near_zero, v_fma(v_sigmoid(x + x), v_set(2), v_set(-1)));
}

INLINE vf v_erf(vf x) {
    static const float above[] = {1.12837914f, 0.186087735f, 0.0510599813f, 0.0034416771f, 0.000229251642f};
    static const float below[] = {
        1, 0.498248569f, 0.111337451f, 0.0141391871f, 0.00102478208f, 2.34638613e-05f, -1.16730286e-07f};
    vf square = x * x, sign = (vf)(((vi)x & INT32_MIN) | (vi)v_set(1));
    /* Beyond the fit's range, erf rounds to exactly 1. */
    return v_select(v_abs(x) > 3.85f, sign, x * v_polynomial(square, above, 5) / v_polynomial(square, below, 7));
}

#endif
