/* CPU features, by the names that configs/ uses. */
#include <string.h>

#include "../lite.h"

#if defined(__x86_64__)
#include <cpuid.h>

enum { EAX, EBX, ECX, EDX };
enum { YMM_STATE = 0x06, ZMM_STATE = 0xE6 }; /* the registers that the operating system must save, as XCR0 bits */

static const struct {
    const char *name;
    unsigned leaf, subleaf, word, bit, state;
} features[] = {
    {"fma", 1, 0, ECX, 12, YMM_STATE},        {"avx2", 7, 0, EBX, 5, YMM_STATE},
    {"avx512f", 7, 0, EBX, 16, ZMM_STATE},    {"avx512dq", 7, 0, EBX, 17, ZMM_STATE},
    {"avx512bw", 7, 0, EBX, 30, ZMM_STATE},   {"avx512vl", 7, 0, EBX, 31, ZMM_STATE},
    {"avx512vnni", 7, 0, ECX, 11, ZMM_STATE}, {"avx512bf16", 7, 1, EAX, 5, ZMM_STATE},
};

static int cpuid_bit(unsigned leaf, unsigned subleaf, unsigned word, unsigned bit) {
    unsigned words[4];
    return __get_cpuid_count(leaf, subleaf, &words[EAX], &words[EBX], &words[ECX], &words[EDX]) &&
           (words[word] >> bit & 1);
}

static unsigned saved_state(void) {
    enum { OSXSAVE = 27 };
    unsigned low = 0, high;
    if (cpuid_bit(1, 0, ECX, OSXSAVE)) __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

int lite_cpu_has(const char *feature) {
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if (strcmp(feature, features[i].name) == 0)
            return cpuid_bit(features[i].leaf, features[i].subleaf, features[i].word, features[i].bit) &&
                   (saved_state() & features[i].state) == features[i].state;
    return 0;
}

#elif defined(__linux__) && (defined(__aarch64__) || defined(__arm__))
#include <sys/auxv.h>

static const struct {
    const char *name;
    unsigned bit; /* in AT_HWCAP */
} features[] = {
#ifdef __aarch64__
    {"asimd", 1},
    {"asimdhp", 10},
    {"asimddp", 20},
#else
    {"neon", 12},
    {"vfpv4", 16},
#endif
};

int lite_cpu_has(const char *feature) {
    for (size_t i = 0; i < sizeof features / sizeof *features; i++)
        if (strcmp(feature, features[i].name) == 0) return getauxval(AT_HWCAP) >> features[i].bit & 1;
    return 0;
}

#else

int lite_cpu_has(const char *feature) {
    (void)feature;
    return 0;
}

#endif
