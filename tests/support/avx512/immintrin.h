/* The AVX-512 intrinsics that lite uses, lane by lane in plain C, so that the 16-lane kernels can be tested on CPUs
 * that lack them. It checks tiles, masks and indexing; it says nothing of the real instructions. */
#include <stdint.h>
#include <string.h>

typedef float __m512 __attribute__((vector_size(64)));
typedef float __m128 __attribute__((vector_size(16)));
typedef long long __m512i __attribute__((vector_size(64)));
typedef long long __m128i __attribute__((vector_size(16)));
typedef int32_t emulated_ints __attribute__((vector_size(64)));
typedef uint16_t __mmask16;

#define EMULATED static __attribute__((noinline, unused))
#define EACH_LANE(statement) \
    for (int i = 0; i < 16; i++) statement
#define LANEWISE(expression)           \
    __m512 result;                     \
    EACH_LANE(result[i] = expression); \
    return result

enum { _CMP_NEQ_UQ = 4 };

EMULATED __m512 _mm512_set1_ps(float x) { LANEWISE(x); }
EMULATED __m128 _mm_loadu_ps(const float *p) { return (__m128){p[0], p[1], p[2], p[3]}; }
EMULATED __m512 _mm512_broadcast_f32x4(__m128 a) { LANEWISE(a[i % 4]); }
EMULATED __m512 _mm512_permute_ps(__m512 a, int picks) { LANEWISE(a[i / 4 * 4 + (picks >> i % 4 * 2 & 3)]); }
EMULATED __m512 _mm512_setzero_ps(void) { LANEWISE(0); }
EMULATED __m512 _mm512_maskz_loadu_ps(__mmask16 mask, const float *p) { LANEWISE(mask >> i & 1 ? p[i] : 0); }
EMULATED __m512 _mm512_fmadd_ps(__m512 a, __m512 b, __m512 c) { LANEWISE((double)a[i] * b[i] + c[i]); }
EMULATED __m512 _mm512_min_ps(__m512 a, __m512 b) { LANEWISE(a[i] < b[i] ? a[i] : b[i]); }
EMULATED __m512 _mm512_max_ps(__m512 a, __m512 b) { LANEWISE(a[i] > b[i] ? a[i] : b[i]); }
EMULATED __m512 _mm512_sqrt_ps(__m512 a) { LANEWISE(__builtin_sqrtf(a[i])); }

EMULATED void _mm512_mask_storeu_ps(float *p, __mmask16 mask, __m512 a) { EACH_LANE(if (mask >> i & 1) p[i] = a[i]); }
EMULATED void _mm_storeu_si128(void *p, __m128i a) { memcpy(p, &a, sizeof a); }

EMULATED __mmask16 _mm512_cmp_ps_mask(__m512 a, __m512 b, int predicate) {
    if (predicate != _CMP_NEQ_UQ) __builtin_trap();
    __mmask16 mask = 0;
    EACH_LANE(mask |= (a[i] != b[i]) << i);
    return mask;
}

EMULATED __m512i _mm512_mask_compress_epi32(__m512i rest, __mmask16 mask, __m512i a) {
    emulated_ints result = (emulated_ints)rest;
    int count = 0;
    EACH_LANE(if (mask >> i & 1) result[count++] = ((emulated_ints)a)[i]);
    return (__m512i)result;
}

EMULATED __m512 _mm512_mask_compress_ps(__m512 rest, __mmask16 mask, __m512 a) {
    return (__m512)_mm512_mask_compress_epi32((__m512i)rest, mask, (__m512i)a);
}

EMULATED __m128i _mm512_cvtepi32_epi8(__m512i a) {
    uint8_t bytes[16];
    __m128i result;
    EACH_LANE(bytes[i] = ((emulated_ints)a)[i]);
    memcpy(&result, bytes, sizeof result);
    return result;
}
