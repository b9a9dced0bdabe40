/* Denormals cost some CPUs a hundred cycles each, so kernels run with them flushed to zero. */
#ifndef LITE_FLOAT_MODE_H
#define LITE_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
enum { LITE_KERNEL_FLOAT_MODE = 0x9FC0 }; /* flush to zero, denormals are zero, round to nearest, no traps */
static inline uintptr_t lite_float_mode(void) { return _mm_getcsr(); }
static inline void lite_set_float_mode(uintptr_t mode) { _mm_setcsr((unsigned)mode); }
#elif defined(__aarch64__) || defined(__arm__)
#ifdef __aarch64__
#define READ_FLOAT_MODE "mrs %0, fpcr"
#define WRITE_FLOAT_MODE "msr fpcr, %0"
#else
#define READ_FLOAT_MODE "vmrs %0, fpscr"
#define WRITE_FLOAT_MODE "vmsr fpscr, %0"
#endif
enum { LITE_KERNEL_FLOAT_MODE = 1 << 24 }; /* flush to zero, round to nearest, no traps */
static inline uintptr_t lite_float_mode(void) {
    uintptr_t mode;
    __asm__ volatile(READ_FLOAT_MODE : "=r"(mode));
    return mode;
}
static inline void lite_set_float_mode(uintptr_t mode) { __asm__ volatile(WRITE_FLOAT_MODE : : "r"(mode) : "memory"); }
#else
enum { LITE_KERNEL_FLOAT_MODE };
static inline uintptr_t lite_float_mode(void) { return 0; }
static inline void lite_set_float_mode(uintptr_t mode) { (void)mode; }
#endif

#endif
