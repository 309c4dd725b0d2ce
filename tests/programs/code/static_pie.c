// A static program that relocates itself.
// flags: -static-pie -fPIE
#include "check.h"

#include <sys/auxv.h>

int main(void)
{
    CHECK(getauxval(AT_BASE) == 0 && (uintptr_t)main > 1UL << 32);
    say("%p", main);
    MUST(clock_gettime(CLOCK_REALTIME, GUARDED(struct timespec)));
    return ok();
}
