// FS and GS belong to the program.
#include "check.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>

static long through_gs(void)
{
    long value;
    __asm__ volatile("mov %%gs:8, %0" : "=r"(value) : : "memory");
    return value;
}

int main(void)
{
    static volatile long first[] = {0, 11}, second[] = {0, 22};
    MUST(syscall(SYS_arch_prctl, ARCH_SET_GS, first));
    CHECK(through_gs() == 11);
    if (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) {
        __asm__ volatile("wrgsbase %0" : : "r"(second));
        volatile long **base = guarded(sizeof *base);
        CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, base) == 0 && *base == second);
        CHECK(through_gs() == 22);
    }
    return ok();
}
