#include "activation.h"

#include "../simd/functions.h"

INLINE vf activate(int kind, const lite_activation *act, vf x) {
    switch (kind) {
    case ACT_RAMP:
        return v_clamp(v_fma(x, v_set(act->slope.value), v_set(act->offset.value)), v_set(act->low.value),
                       v_set(act->high.value));
    case ACT_LEAKY:
        return v_select(x < 0.f, x * act->slope.value, x);
    case ACT_SIGMOID:
        return v_sigmoid(x);
    case ACT_SWISH:
        return x * v_sigmoid(x * act->slope.value);
    case ACT_TANH:
        return v_tanh(x);
    case ACT_GELU:
        return x * v_fma(v_erf(x * 0.707106781f), v_set(0.5f), v_set(0.5f));
    case ACT_GELU_TANH: /* (1 + tanh(u)) / 2 is sigmoid(2u) */
        return x * v_sigmoid(x * v_fma(x * x, v_set(1.59576912f * 0.044715f), v_set(1.59576912f)));
    case ACT_ERF:
        return v_erf(x);
    case ACT_EXP:
        return v_exp(x);
    case ACT_SQRT:
        return v_sqrt(x);
    case ACT_ABS:
        return v_abs(x);
    case ACT_ELU:
        return v_select(x > 0.f, x, v_expm1(x * act->slope.value) * act->offset.value);
    case ACT_SOFTPLUS:
        x *= act->slope.value;
        return v_select(x > act->high.value, x, v_softplus(x));
    case ACT_MISH: { /* with e = exp(x), tanh(log(1 + e)) is n / (n + 2), where n = e (e + 2) */
        vf e = v_exp(v_min(v_set(20), x)), n = e * (e + 2.f), ratio = n / (n + 2.f);
        /* From 10 on, both sides of the threshold round to x. */
        return x * (act->high.value < 10 ? v_select(x > act->high.value, v_tanh(x), ratio) : ratio);
    }
    case ACT_LOG:
        return v_log(x);
    case ACT_RSQRT:
        return 1.f / v_sqrt(x);
    case ACT_RECIPROCAL:
        return 1.f / x;
    case ACT_POSITIVE:
        return v_select(x > 0.f, x, v_zero());
    default:
        return x * x;
    }
}

INLINE void activate_rows(int kind, const lite_activation *shared, float *data, ptrdiff_t rows, ptrdiff_t columns,
                          ptrdiff_t stride) {
    const lite_activation act = *shared; /* a copy, which the stores below cannot alias */
    vf scale = v_set(act.scale.value), shift = v_set(act.shift.value);
    for (; rows > 0; rows--, data += stride)
        for (ptrdiff_t i = 0; i < columns; i += V_LANES) {
            vf y = activate(kind, &act, v_load_some(data + i, columns - i));
            v_store_some(data + i, v_fma(y, scale, shift), columns - i);
        }
}

void activate_block(const lite_activation *act, float *data, ptrdiff_t rows, ptrdiff_t columns, ptrdiff_t stride) {
    if (stride == columns) columns *= rows, rows = 1;
#define CASE(kind)                                             \
    case kind:                                                 \
        activate_rows(kind, act, data, rows, columns, stride); \
        break
    switch (act->kind) {
        CASE(ACT_RAMP);
        CASE(ACT_LEAKY);
        CASE(ACT_SIGMOID);
        CASE(ACT_SWISH);
        CASE(ACT_TANH);
        CASE(ACT_GELU);
        CASE(ACT_GELU_TANH);
        CASE(ACT_ERF);
        CASE(ACT_EXP);
        CASE(ACT_SQRT);
        CASE(ACT_ABS);
        CASE(ACT_SQUARE);
        CASE(ACT_ELU);
        CASE(ACT_SOFTPLUS);
        CASE(ACT_MISH);
        CASE(ACT_LOG);
        CASE(ACT_RSQRT);
        CASE(ACT_RECIPROCAL);
        CASE(ACT_POSITIVE);
    }
}
