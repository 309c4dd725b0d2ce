#include "recorder/cpu.h"

#include <cpuid.h>
#include <stdio.h>

#include "x86/xstate.h"

enum level { V2, V3, NATIVE };

enum word {
    BASIC_ECX,
    BASIC_EDX,
    MORE_EBX,
    MORE_ECX,
    MORE_EDX,
    LATER_EAX,
    LATER_EBX,
    LATER_ECX,
    LATER_EDX,
    AMD_ECX,
    AMD_EDX,
    AMD_MORE_EBX,
    WORD_COUNT
};

#define BIT(number) (1U << (number))

/*
 * A feature is hidden unless `features` lists it. The bits here are always shown: they are part of
 * every x86-64 processor, or describe the machine without promising an instruction.
 */
static const struct cpuid_mask words[WORD_COUNT] = {
    [BASIC_ECX] = {1, ANY_SUBLEAF, CPUID_ECX, BIT(31) /* hypervisor */},
    [BASIC_EDX] = {1, ANY_SUBLEAF, CPUID_EDX, UINT32_MAX},
    [MORE_EBX] = {7, 0, CPUID_EBX, BIT(9) /* fast rep movsb */},
    [MORE_ECX] = {7, 0, CPUID_ECX, 0},
    [MORE_EDX] = {7, 0, CPUID_EDX, BIT(4) /* fast short rep movsb */},
    [LATER_EAX] = {7, 1, CPUID_EAX, 0},
    [LATER_EBX] = {7, 1, CPUID_EBX, 0},
    [LATER_ECX] = {7, 1, CPUID_ECX, 0},
    [LATER_EDX] = {7, 1, CPUID_EDX, 0},
    [AMD_ECX] = {0x80000001, ANY_SUBLEAF, CPUID_ECX, BIT(1) | BIT(22) /* cores, topology */},
    [AMD_EDX] = {0x80000001, ANY_SUBLEAF, CPUID_EDX, ~(BIT(22) | BIT(30) | BIT(31)) /* 3DNow */},
    [AMD_MORE_EBX] = {0x80000008, ANY_SUBLEAF, CPUID_EBX, 0},
};

/* Never listed, because their effects are not repeatable: TSX, XSAVEC, XSAVEOPT, AMX, PKU. */
static const struct feature {
    const char *name; /* NULL if a replay does not need it, because its results are logged */
    enum word word;
    unsigned bit;
    enum level level;
} features[] = {
    {"sse3", BASIC_ECX, 0, V2},
    {"ssse3", BASIC_ECX, 9, V2},
    {"cx16", BASIC_ECX, 13, V2},
    {"sse4.1", BASIC_ECX, 19, V2},
    {"sse4.2", BASIC_ECX, 20, V2},
    {"popcnt", BASIC_ECX, 23, V2},
    {"lahf", AMD_ECX, 0, V2},
    {"fma", BASIC_ECX, 12, V3},
    {"movbe", BASIC_ECX, 22, V3},
    {"xsave", BASIC_ECX, 26, V3},
    {"osxsave", BASIC_ECX, 27, V3},
    {"avx", BASIC_ECX, 28, V3},
    {"f16c", BASIC_ECX, 29, V3},
    {"bmi1", MORE_EBX, 3, V3},
    {"avx2", MORE_EBX, 5, V3},
    {"bmi2", MORE_EBX, 8, V3},
    {"lzcnt", AMD_ECX, 5, V3},
    {"pclmul", BASIC_ECX, 1, NATIVE},
    {"aes", BASIC_ECX, 25, NATIVE},
    {NULL /* rdrand */, BASIC_ECX, 30, NATIVE},
    {"fsgsbase", MORE_EBX, 0, NATIVE},
    {"avx512f", MORE_EBX, 16, NATIVE},
    {"avx512dq", MORE_EBX, 17, NATIVE},
    {NULL /* rdseed */, MORE_EBX, 18, NATIVE},
    {"adx", MORE_EBX, 19, NATIVE},
    {"avx512ifma", MORE_EBX, 21, NATIVE},
    {"clflushopt", MORE_EBX, 23, NATIVE},
    {"clwb", MORE_EBX, 24, NATIVE},
    {"avx512cd", MORE_EBX, 28, NATIVE},
    {"sha", MORE_EBX, 29, NATIVE},
    {"avx512bw", MORE_EBX, 30, NATIVE},
    {"avx512vl", MORE_EBX, 31, NATIVE},
    {"avx512vbmi", MORE_ECX, 1, NATIVE},
    {"avx512vbmi2", MORE_ECX, 6, NATIVE},
    {"gfni", MORE_ECX, 8, NATIVE},
    {"vaes", MORE_ECX, 9, NATIVE},
    {"vpclmulqdq", MORE_ECX, 10, NATIVE},
    {"avx512vnni", MORE_ECX, 11, NATIVE},
    {"avx512bitalg", MORE_ECX, 12, NATIVE},
    {"avx512vpopcntdq", MORE_ECX, 14, NATIVE},
    {NULL /* rdpid */, MORE_ECX, 22, NATIVE},
    {"movdiri", MORE_ECX, 27, NATIVE},
    {"movdir64b", MORE_ECX, 28, NATIVE},
    {"avx512vp2intersect", MORE_EDX, 8, NATIVE},
    {"serialize", MORE_EDX, 14, NATIVE},
    {"avx512fp16", MORE_EDX, 23, NATIVE},
    {"avxvnni", LATER_EAX, 4, NATIVE},
    {"avx512bf16", LATER_EAX, 5, NATIVE},
    {"avxifma", LATER_EAX, 23, NATIVE},
    {"sse4a", AMD_ECX, 6, NATIVE},
    {"prefetchw", AMD_ECX, 8, NATIVE},
};

static uint32_t host_word(const struct cpuid_mask *word)
{
    unsigned out[4] = {0};
    __get_cpuid_count(word->leaf, word->subleaf == (uint32_t)ANY_SUBLEAF ? 0 : word->subleaf,
                      &out[CPUID_EAX], &out[CPUID_EBX], &out[CPUID_ECX], &out[CPUID_EDX]);
    return out[word->reg];
}

static void configure_xstate(enum level level, struct settings *settings, byte_vector *names)
{
    static const uint32_t allowed[] = {
        [V2] = XSTATE_LEGACY_MASK, [V3] = XSTATE_AVX_MASK, [NATIVE] = XSTATE_ALL_MASK};
    settings->xcr0 = (xstate_host_mask() & allowed[level]) | XSTATE_LEGACY_MASK;
    settings->xsave_size = offsetof(struct xstate, extended);
    for (unsigned component = XSTATE_AVX; component < XSTATE_COMPONENTS; component++)
        if (settings->xcr0 >> component & 1)
            settings->xsave_size = xstate_extent(component).offset + xstate_extent(component).size;
    /* Intel and AMD lay out the AVX-512 state differently, and the program sees that. */
    if (settings->xcr0 == XSTATE_ALL_MASK) {
        char name[32];
        snprintf(name, sizeof name, "xsave-area-%u", settings->xsave_size);
        add_string(names, name);
    }
}

void cpu_configure(const char *model, struct settings *settings, byte_vector *names)
{
    enum level level = !strcmp(model, "native") ? NATIVE : !strcmp(model, "x86-64-v3") ? V3 : V2;
    uint32_t host[WORD_COUNT];
    _Static_assert(WORD_COUNT <= COUNT_OF(settings->cpuid_masks), "room for the masks");
    settings->cpuid_mask_count = WORD_COUNT;
    for (size_t i = 0; i < WORD_COUNT; i++) {
        settings->cpuid_masks[i] = words[i];
        host[i] = host_word(&words[i]);
    }
    for (const struct feature *feature = features; feature < features + COUNT_OF(features);
         feature++) {
        if (feature->level > level || !(host[feature->word] & BIT(feature->bit)))
            continue;
        settings->cpuid_masks[feature->word].visible |= BIT(feature->bit);
        if (feature->name)
            add_string(names, feature->name);
    }
    configure_xstate(level, settings, names);
}
