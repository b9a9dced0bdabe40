/* NEON, for AArch64 and for ARMv7 with VFPv4.
 *
 * GEMM multiplies by one lane of a register here, which saves it three loads of A in four. The cores of small boards
 * run instructions in the order written, so a load must come well before its use, yet not before there is a register
 * for it. Compilers keep such an order only among volatile statements, so these are written as assembly:
 *   v_load_nth(p, index)          one of the first four vectors at p, for a constant `index`
 *   v_load_past(p, bytes)         the vector that lies `bytes` past p
 *   v_load_first_past(p, bytes)   only its first lane
 *   v_add_now(a, b)               a + b, for pointers and counters
 *   v_fma_lane(sum, a, b, lane)   sum + a * b[lane], for a constant `lane`
 * The compiler does not know that these loads read memory, so their caller must not have stored what they read. */
#include <arm_neon.h>

#include "lanewise.h"

#define V_MULTIPLIES_BY_LANE

INLINE vf v_set(float x) { return vdupq_n_f32(x); }
INLINE vf v_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
INLINE vf v_min(vf a, vf b) { return vminq_f32(a, b); }
INLINE vf v_max(vf a, vf b) { return vmaxq_f32(a, b); }

#ifdef __aarch64__
#define V_REGISTERS 32
#define V_FEW_POINTERS 0
INLINE vf v_sqrt(vf a) { return vsqrtq_f32(a); }

#define FMA_LANE(lane, half, within) __asm__ volatile("fmla %0.4s, %1.4s, %2.s[" #lane "]" : "+w"(sum) : "w"(a), "w"(b))
#define LOAD_VECTOR(index) __asm__ volatile("ldr %q0, [%1, 16 * " #index "]" : "=w"(v) : "r"(p))

INLINE vf v_load_nth(const float *p, int index) {
    vf v;
    if (index == 0)
        LOAD_VECTOR(0);
    else if (index == 1)
        LOAD_VECTOR(1);
    else if (index == 2)
        LOAD_VECTOR(2);
    else
        LOAD_VECTOR(3);
    return v;
}

INLINE vf v_load_past(const float *p, ptrdiff_t bytes) {
    vf v;
    __asm__ volatile("ldr %q0, [%1, %2]" : "=w"(v) : "r"(p), "r"(bytes));
    return v;
}

INLINE vf v_load_first_past(const float *p, ptrdiff_t bytes) {
    vf v;
    __asm__ volatile("ldr %s0, [%1, %2]" : "=w"(v) : "r"(p), "r"(bytes));
    return v;
}
#else
#define V_REGISTERS 16
INLINE vf v_sqrt(vf a) {
    return (vf){__builtin_sqrtf(a[0]), __builtin_sqrtf(a[1]), __builtin_sqrtf(a[2]), __builtin_sqrtf(a[3])};
}

/* There are too few general registers to keep each multiple of a stride in one. */
#define V_FEW_POINTERS 1

/* Left alone, compilers load all of a depthwise tile's inputs at once, and run out of registers. */
#define V_PINS_REGISTERS
#define v_factor(slot, v) ((void)(slot), v)
#define v_accumulate_from(slot, sum, a, b) v_accumulate(slot, sum, a, v_load(b))
INLINE vf v_accumulate(int slot, vf sum, vf a, vf b) {
    (void)slot;
    __asm__ volatile("vfma.f32 %q0, %q1, %q2" : "+w"(sum) : "w"(a), "w"(b) : "memory");
    return sum;
}

/* Only the unfused form takes a lane, and only from the lower half of the registers. */
#define FMA_LANE(lane, half, within) \
    __asm__ volatile("vmla.f32 %q0, %q1, %" #half "2[" #within "]" : "+w"(sum) : "w"(a), "t"(b))

INLINE vf v_load_past(const float *p, ptrdiff_t bytes) {
    vf v;
    __asm__ volatile("vld1.32 {%e0, %f0}, [%1]" : "=w"(v) : "r"((const char *)p + bytes));
    return v;
}

INLINE vf v_load_first_past(const float *p, ptrdiff_t bytes) {
    vf v;
    __asm__ volatile("vld1.32 {%e0[]}, [%1]" : "=w"(v) : "r"((const char *)p + bytes));
    return v;
}

INLINE vf v_load_nth(const float *p, int index) { return v_load_past(p, index * sizeof(vf)); }
#endif

INLINE intptr_t v_add_now(intptr_t a, intptr_t b) {
    intptr_t sum;
    __asm__ volatile("add %0, %1, %2" : "=r"(sum) : "r"(a), "rI"(b));
    return sum;
}

INLINE vf v_fma_lane(vf sum, vf a, vf b, int lane) {
    if (lane == 0)
        FMA_LANE(0, e, 0);
    else if (lane == 1)
        FMA_LANE(1, e, 1);
    else if (lane == 2)
        FMA_LANE(2, f, 0);
    else
        FMA_LANE(3, f, 1);
    return sum;
}
