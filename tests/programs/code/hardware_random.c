// RDRAND and RDSEED in each width. The default virtual processor hides them.
// record: --cpu native
#include "check.h"

#include <cpuid.h>

// The instructions may fail when the generator is drained, so the outcome is part of the output.
#define DRAW(instruction, type)                                                                    \
    do {                                                                                           \
        type value = 0;                                                                            \
        bool drawn;                                                                                \
        __asm__ volatile(instruction " %0" : "=r"(value), "=@ccc"(drawn));                         \
        say(instruction " %d %lx", drawn, (uint64_t)value);                                        \
    } while (0)

int main(void)
{
    unsigned a, b, c, d;
    if (__get_cpuid(1, &a, &b, &c, &d) && (c & bit_RDRND)) {
        DRAW("rdrand", uint16_t);
        DRAW("rdrand", uint32_t);
        DRAW("rdrand", uint64_t);
        uint64_t wide = ~0UL;
        __asm__ volatile("rdrand %w0" : "+r"(wide) : : "cc");
        CHECK(wide >> 16 == ~0UL >> 16);
        __asm__ volatile("rdrand %k0" : "+r"(wide) : : "cc");
        CHECK(wide >> 32 == 0);
    }
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d) && (b & bit_RDSEED)) {
        DRAW("rdseed", uint16_t);
        DRAW("rdseed", uint32_t);
        DRAW("rdseed", uint64_t);
    }
    return ok();
}
