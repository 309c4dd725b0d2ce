#include "runtime/cpuid.h"

#include "runtime/switch.h"
#include "x86/xstate.h"

static void describe_xstate(uint32_t subleaf, const struct settings *settings)
{
    enum { SUMMARY, XSAVE_VARIANTS };
    if (subleaf == SUMMARY) {
        guest.of[RAX] = settings->xcr0;
        guest.of[RBX] = guest.of[RCX] = settings->xsave_size;
        guest.of[RDX] = 0;
    } else if (subleaf == XSAVE_VARIANTS || subleaf >= XSTATE_COMPONENTS ||
               !(settings->xcr0 >> subleaf & 1)) {
        guest.of[RAX] = guest.of[RBX] = guest.of[RCX] = guest.of[RDX] = 0;
    }
}

void cpuid_apply_masks(uint32_t leaf, uint32_t subleaf, const struct settings *settings)
{
    static const uint8_t registers[] = {
        [CPUID_EAX] = RAX, [CPUID_EBX] = RBX, [CPUID_ECX] = RCX, [CPUID_EDX] = RDX};
    for (size_t i = 0; i < settings->cpuid_mask_count; i++) {
        const struct cpuid_mask *mask = &settings->cpuid_masks[i];
        if (mask->leaf == leaf &&
            (mask->subleaf == subleaf || mask->subleaf == (uint32_t)ANY_SUBLEAF))
            guest.of[registers[mask->reg]] &= mask->visible;
    }
    if (leaf == CPUID_XSTATE_LEAF)
        describe_xstate(subleaf, settings);
}
