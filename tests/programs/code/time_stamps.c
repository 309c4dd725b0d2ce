// Instructions whose results differ on every run, used as far as CPUID offers them.
// flags: -mrdpid
#include "check.h"

#include <cpuid.h>
#include <x86gprintrin.h>

int main(void)
{
    unsigned a, b = 0, c = 0, d, processor;
    unsigned long long value, first = __rdtsc();
    for (int i = 0; i < 100; i++)
        value = __rdtsc();
    CHECK(first != value && (first >> 32 || value > first));
    say("%llx %llx", first, value);
    if (__get_cpuid(0x80000001, &a, &b, &c, &d) && (d & 1 << 27)) {
        value = __rdtscp(&processor);
        say("rdtscp %llx %x", value, processor);
    }
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d) && (c & bit_RDPID))
        say("rdpid %x", _rdpid_u32());

    // Linux keeps the processor's number in the limit of this segment.
    bool valid;
    __asm__ volatile("lsl %2, %0" : "=r"(processor), "=@ccz"(valid) : "r"(0x7b));
    say("lsl %x", valid ? processor : 0);
    return ok();
}
