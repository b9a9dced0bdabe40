/* The AVX-512 intrinsics that lite uses, lane by lane in plain C, so that the 16-lane kernels can be tested on CPUs
 * that lack them. It checks tiles, masks and indexing; it says nothing of the real instructions. */
#include <stdint.h>
#include <string.h>

typedef float __m512 __attribute__((vector_size(64)));
typedef float __m128 __attribute__((vector_size(16)));
typedef long long __m512i __attribute__((vector_size(64)));
typedef long long __m128i __attribute__((vector_size(16)));
typedef long long __m256i __attribute__((vector_size(32)));
typedef uint16_t __m512bh __attribute__((vector_size(64)));
typedef uint16_t __m256bh __attribute__((vector_size(32)));
typedef uint8_t emulated_bytes __attribute__((vector_size(64)));
typedef int16_t emulated_shorts __attribute__((vector_size(64)));
typedef int32_t emulated_ints __attribute__((vector_size(64)));
typedef uint16_t __mmask16;

#define EMULATED static __attribute__((noinline, unused))
#define EACH_LANE(statement) \
    for (int i = 0; i < 16; i++) statement
#define LANEWISE(expression)           \
    __m512 result;                     \
    EACH_LANE(result[i] = expression); \
    return result

EMULATED __m512 _mm512_set1_ps(float x) { LANEWISE(x); }
EMULATED __m128 _mm_loadu_ps(const float *p) { return (__m128){p[0], p[1], p[2], p[3]}; }
EMULATED __m512 _mm512_broadcast_f32x4(__m128 a) { LANEWISE(a[i % 4]); }
EMULATED __m512 _mm512_permute_ps(__m512 a, int picks) { LANEWISE(a[i / 4 * 4 + (picks >> i % 4 * 2 & 3)]); }
EMULATED __m512 _mm512_mask_blend_ps(__mmask16 mask, __m512 a, __m512 b) { LANEWISE((mask >> i & 1 ? b : a)[i]); }
EMULATED __m512 _mm512_shuffle_f32x4(__m512 a, __m512 b, int picks) {
    LANEWISE((i < 8 ? a : b)[(picks >> i / 4 * 2 & 3) * 4 + i % 4]);
}
EMULATED __m512 _mm512_maskz_loadu_ps(__mmask16 mask, const float *p) { LANEWISE(mask >> i & 1 ? p[i] : 0); }
EMULATED __m512 _mm512_fmadd_ps(__m512 a, __m512 b, __m512 c) { LANEWISE((double)a[i] * b[i] + c[i]); }
EMULATED __m512 _mm512_min_ps(__m512 a, __m512 b) { LANEWISE(a[i] < b[i] ? a[i] : b[i]); }
EMULATED __m512 _mm512_max_ps(__m512 a, __m512 b) { LANEWISE(a[i] > b[i] ? a[i] : b[i]); }
EMULATED __m512 _mm512_sqrt_ps(__m512 a) { LANEWISE(__builtin_sqrtf(a[i])); }

EMULATED void _mm512_mask_storeu_ps(float *p, __mmask16 mask, __m512 a) { EACH_LANE(if (mask >> i & 1) p[i] = a[i]); }
EMULATED void _mm_storeu_si128(void *p, __m128i a) { memcpy(p, &a, sizeof a); }

EMULATED __mmask16 _mm512_test_epi32_mask(__m512i a, __m512i b) {
    __mmask16 mask = 0;
    EACH_LANE(mask |= (((emulated_ints)a & (emulated_ints)b)[i] != 0) << i);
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

#define WORDWISE(expression)                      \
    emulated_ints result;                         \
    EACH_LANE(result[i] = (int32_t)(expression)); \
    return (__m512i)result
#define BYTE(vector, index) ((const uint8_t *)&(vector))[index]
#define WORD(vector, index) (uint32_t)((emulated_ints)(vector))[index]
#define SHORT_PRODUCT(index) (uint32_t)(((emulated_shorts)a)[index] * ((emulated_shorts)b)[index])
#define BYTE_PRODUCT(index) (uint32_t)(BYTE(unsigned_bytes, index) * (int8_t)BYTE(signed_bytes, index))

EMULATED __m256i _mm256_loadu_si256(const void *p) {
    __m256i result;
    memcpy(&result, p, sizeof result);
    return result;
}

#define STORE_BYTES(count)          \
    for (int i = 0; i < count; i++) \
        if (mask >> i & 1) p[i] = BYTE(a, i)

EMULATED void _mm_mask_storeu_epi8(uint8_t *p, __mmask16 mask, __m128i a) { STORE_BYTES(16); }
EMULATED void _mm256_mask_storeu_epi8(uint8_t *p, uint32_t mask, __m256i a) { STORE_BYTES(32); }
EMULATED void _mm512_mask_storeu_epi8(uint8_t *p, uint64_t mask, __m512i a) { STORE_BYTES(64); }
EMULATED __m512i _mm512_cvtepu8_epi32(__m128i a) { WORDWISE(BYTE(a, i)); }
EMULATED __m512i _mm512_cvtepu8_epi16(__m256i a) { WORDWISE(BYTE(a, 2 * i) | BYTE(a, 2 * i + 1) << 16); }
EMULATED __m512i _mm512_cvtps_epi32(__m512 a) {
    WORDWISE(a[i] > -0x1p31f && a[i] < 0x1p31f ? __builtin_rintf(a[i]) : -0x1p31f);
}
EMULATED __m512i _mm512_permutexvar_epi32(__m512i picks, __m512i a) { WORDWISE(WORD(a, WORD(picks, i) & 15)); }
EMULATED __m512i _mm512_madd_epi16(__m512i a, __m512i b) { WORDWISE(SHORT_PRODUCT(2 * i) + SHORT_PRODUCT(2 * i + 1)); }
EMULATED __m512i _mm512_broadcast_i32x4(__m128i a) { return (__m512i){a[0], a[1], a[0], a[1], a[0], a[1], a[0], a[1]}; }

EMULATED __m128i _mm512_castsi512_si128(__m512i a) { return (__m128i){a[0], a[1]}; }
EMULATED __m256i _mm512_castsi512_si256(__m512i a) { return (__m256i){a[0], a[1], a[2], a[3]}; }

static int32_t saturated(int32_t x, int32_t low, int32_t high) { return x < low ? low : x > high ? high : x; }

/* Each quarter takes that quarter of `a`, and then that of `b`. */
EMULATED __m512i _mm512_packs_epi32(__m512i a, __m512i b) {
    emulated_shorts result;
    for (int i = 0; i < 32; i++) result[i] = saturated(WORD(i & 4 ? b : a, i / 8 * 4 + i % 4), INT16_MIN, INT16_MAX);
    return (__m512i)result;
}

EMULATED __m512i _mm512_packus_epi16(__m512i a, __m512i b) {
    emulated_bytes result;
    for (int i = 0; i < 64; i++) result[i] = saturated(((emulated_shorts)(i & 8 ? b : a))[i / 16 * 8 + i % 8], 0, 255);
    return (__m512i)result;
}

EMULATED __m512i _mm512_shuffle_epi8(__m512i a, __m512i picks) {
    emulated_bytes result;
    for (int i = 0; i < 64; i++) result[i] = BYTE(picks, i) & 128 ? 0 : BYTE(a, (i & 48) | (BYTE(picks, i) & 15));
    return (__m512i)result;
}

EMULATED __m512i _mm512_mask_shuffle_epi8(__m512i rest, uint64_t mask, __m512i a, __m512i picks) {
    __m512i shuffled = _mm512_shuffle_epi8(a, picks);
    _mm512_mask_storeu_epi8((uint8_t *)&rest, mask, shuffled);
    return rest;
}

EMULATED __m512i _mm512_dpbusd_epi32(__m512i sum, __m512i unsigned_bytes, __m512i signed_bytes) {
    WORDWISE(WORD(sum, i) + BYTE_PRODUCT(4 * i) + BYTE_PRODUCT(4 * i + 1) + BYTE_PRODUCT(4 * i + 2) +
             BYTE_PRODUCT(4 * i + 3));
}

EMULATED __m512i _mm512_maddubs_epi16(__m512i unsigned_bytes, __m512i signed_bytes) {
    emulated_shorts result;
    for (int i = 0; i < 32; i++) {
        int32_t sum = (int32_t)(BYTE_PRODUCT(2 * i) + BYTE_PRODUCT(2 * i + 1));
        result[i] = sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum;
    }
    return (__m512i)result;
}

EMULATED double from_bf16(uint16_t half) {
    uint32_t bits = (uint32_t)half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The second of each pair first, and each step is rounded. */
EMULATED __m512 _mm512_dpbf16_ps(__m512 sum, __m512bh a, __m512bh b) {
    LANEWISE((float)(sum[i] + from_bf16(a[2 * i + 1]) * from_bf16(b[2 * i + 1])) +
             from_bf16(a[2 * i]) * from_bf16(b[2 * i]));
}

EMULATED __m256bh _mm512_cvtneps_pbh(__m512 a) {
    __m256bh result;
    EACH_LANE(result[i] = (a[i] != a[i] ? WORD(a, i) | 0x400000 : WORD(a, i) + 0x7FFF + (WORD(a, i) >> 16 & 1)) >> 16);
    return result;
}

EMULATED __m512bh _mm512_cvtne2ps_pbh(__m512 high, __m512 low) {
    __m256bh halves[] = {_mm512_cvtneps_pbh(low), _mm512_cvtneps_pbh(high)};
    __m512bh result;
    memcpy(&result, halves, sizeof result);
    return result;
}
