#include "x86/xstate.h"

#include <cpuid.h>
#include <stdbool.h>

uint64_t xstate_host_mask(void)
{
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    if (!(ecx & bit_OSXSAVE))
        return 0;
    __asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
    return eax & XSTATE_ALL_MASK;
}

struct xstate_extent xstate_extent(enum xstate_component component)
{
    /* cpuid is slow under a hypervisor. */
    static struct xstate_extent known[XSTATE_COMPONENTS];
    unsigned ecx, edx;
    if (!known[component].size)
        __cpuid_count(CPUID_XSTATE_LEAF, component, known[component].size, known[component].offset,
                      ecx, edx);
    return known[component];
}

void xstate_make_legacy_portable(struct xstate *state)
{
    state->last_opcode = 0;
    state->last_instruction = state->last_operand = 0;
    state->mxcsr_mask = MXCSR_PORTABLE_MASK;
}

static bool all_zero(const uint8_t *bytes, size_t size)
{
    uint64_t seen = 0, word;
    for (size_t i = 0; i < size; i += sizeof word) {
        __builtin_memcpy(&word, bytes + i, sizeof word);
        seen |= word;
    }
    return !seen;
}

static bool is_initial(const struct xstate *state, enum xstate_component component)
{
    if (component == XSTATE_X87)
        return state->control == X87_INITIAL_CONTROL && !state->status && !state->tags &&
               all_zero(state->x87, sizeof state->x87);
    if (component == XSTATE_SSE)
        return all_zero(state->xmm, sizeof state->xmm);
    struct xstate_extent extent = xstate_extent(component);
    return all_zero((const uint8_t *)state + extent.offset, extent.size);
}

void xstate_make_portable(struct xstate *state, uint64_t components)
{
    if (components & 1 << XSTATE_X87) {
        state->last_opcode = 0;
        state->last_instruction = state->last_operand = 0;
    }
    if (components & (1 << XSTATE_SSE | 1 << XSTATE_AVX))
        state->mxcsr_mask = MXCSR_PORTABLE_MASK;
    state->present &= ~components;
    for (unsigned component = 0; component < XSTATE_COMPONENTS; component++)
        if (components >> component & 1 && !is_initial(state, component))
            state->present |= 1U << component;
}
