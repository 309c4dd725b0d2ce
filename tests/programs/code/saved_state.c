// Images of the floating-point state hold instruction pointers and other traces of the host.
// flags: -mxsave
#include "check.h"

#include <cpuid.h>
#include <x86gprintrin.h>

int main(void)
{
    static const double one = 1;
    char *environment = guarded(28), *legacy = guarded(512);
    double restored;
    __asm__ volatile("fldl %3\n"
                     "fnstenv (%1)\n"
                     "fldenv (%1)\n"
                     "fxsave64 (%2)\n"
                     "fninit\n"
                     "fxrstor64 (%2)\n"
                     "fstpl %0"
                     : "=m"(restored)
                     : "r"(environment), "r"(legacy), "m"(one)
                     : "memory");
    CHECK(restored == 1);

    unsigned a, b, c, d;
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE))
        return ok();
    // The image must fit in the size that CPUID gives, whatever else the host could save.
    __cpuid_count(13, 0, a, b, c, d);
    size_t size = (b + 63) & -64;
    char *image = memset(guarded(size), 0, size);
    uint64_t value = 42;
    __asm__ volatile("movq %0, %%xmm7\n"
                     "xsave64 (%1)\n"
                     "pxor %%xmm7, %%xmm7\n"
                     "xrstor64 (%1)\n"
                     "movq %%xmm7, %0"
                     : "+r"(value)
                     : "r"(image), "a"(-1), "d"(-1)
                     : "xmm7", "memory");
    CHECK(value == 42);
    return ok();
}
