/* NEON, for AArch64 and for ARMv7 with VFPv4. */
#include <arm_neon.h>

#include "lanewise.h"

INLINE vf v_set(float x) { return vdupq_n_f32(x); }
INLINE vf v_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
INLINE vf v_min(vf a, vf b) { return vminq_f32(a, b); }
INLINE vf v_max(vf a, vf b) { return vmaxq_f32(a, b); }

#ifdef __aarch64__
#define V_REGISTERS 32
INLINE vf v_sqrt(vf a) { return vsqrtq_f32(a); }
#else
#define V_REGISTERS 16
INLINE vf v_sqrt(vf a) {
    return (vf){__builtin_sqrtf(a[0]), __builtin_sqrtf(a[1]), __builtin_sqrtf(a[2]), __builtin_sqrtf(a[3])};
}
#endif
