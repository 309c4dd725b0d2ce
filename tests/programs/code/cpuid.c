// Some leaves name the core that answers, so they vary even on one machine.
// flags: -mxsave
#include "check.h"

#include <cpuid.h>
#include <x86gprintrin.h>

static void show_leaves(unsigned first, unsigned last)
{
    for (unsigned leaf = first; leaf <= last; leaf++)
        for (unsigned subleaf = 0; subleaf < 3; subleaf++) {
            unsigned a, b, c, d;
            __cpuid_count(leaf, subleaf, a, b, c, d);
            say("%x.%x: %x %x %x %x", leaf, subleaf, a, b, c, d);
        }
}

int main(void)
{
    show_leaves(0, 0x20);
    show_leaves(0x40000000, 0x40000001);
    show_leaves(0x80000000, 0x80000020);
    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    CHECK(d & bit_SSE2);
    if (c & bit_OSXSAVE) {
        uint64_t enabled = _xgetbv(0);
        CHECK((enabled & 3) == 3 && (!(c & bit_AVX) || (enabled & 4)));
        __cpuid_count(13, 0, a, b, c, d);
        CHECK((enabled & ~(a | (uint64_t)d << 32)) == 0);
        say("xcr0 %lx", enabled);
    }
    return ok();
}
