// Flags survive returns and indirect branches, which a code cache implements with compares.
// flags: -mno-red-zone
#include "check.h"

#define ARITHMETIC_FLAGS 0x8d5
#define FLAGS_AFTER(before, code)                                                                  \
    ({                                                                                             \
        long after;                                                                                \
        __asm__ volatile("lea 1f(%%rip), %%rax; push %1; popf;" code "; pushf; pop %0"             \
                         : "=r"(after)                                                             \
                         : "r"(before)                                                             \
                         : "rax", "rcx", "cc");                                                    \
        after & ARITHMETIC_FLAGS;                                                                  \
    })

int main(void)
{
    for (long i = 0; i < 20000; i++) {
        long flags = i & ARITHMETIC_FLAGS;
        CHECK(FLAGS_AFTER(flags, "jmp *%%rax; 1:") == flags);
        CHECK(FLAGS_AFTER(flags, "call 1f; jmp 2f; 1: ret; 2:") == flags);
        CHECK(FLAGS_AFTER(flags, "call *%%rax; jmp 2f; 1: ret; 2:") == flags);
        CHECK(FLAGS_AFTER(flags, "push %%rax; ret; 1:") == flags);
        CHECK(FLAGS_AFTER(flags, "mov $3, %%ecx; 1: loop 1b") == flags);
        // A shift by zero writes no flags, although it looks as if it did.
        CHECK(FLAGS_AFTER(flags, "mov $0, %%ecx; jmp *%%rax; 1: shl %%cl, %%eax") == flags);
    }
    return ok();
}
