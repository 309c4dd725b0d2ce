// Process settings read back as they were set.
#include "check.h"

#include <asm/prctl.h>

int main(void)
{
    MUST(prctl(PR_SET_NAME, "renamed"));
    char *name = guarded(16);
    CHECK(prctl(PR_GET_NAME, name) == 0 && strcmp(name, "renamed") == 0);
    MUST(prctl(PR_SET_PDEATHSIG, SIGUSR2));
    int *value = GUARDED(int);
    CHECK(prctl(PR_GET_PDEATHSIG, value) == 0 && *value == SIGUSR2);
    MUST(prctl(PR_SET_CHILD_SUBREAPER, 1));
    value = GUARDED(int);
    CHECK(prctl(PR_GET_CHILD_SUBREAPER, value) == 0 && *value == 1);
    value = GUARDED(int);
    CHECK(prctl(PR_GET_TSC, value) == 0 && *value == PR_TSC_ENABLE);
    MUST(prctl(PR_SET_TIMERSLACK, 12345));
    CHECK(prctl(PR_GET_TIMERSLACK) == 12345);
    MUST(prctl(PR_CAPBSET_READ, 0));
    FAILS(prctl(0x7fff, 0, 0, 0, 0), EINVAL);
    void **base = GUARDED(void *);
    CHECK(syscall(SYS_arch_prctl, ARCH_GET_FS, base) == 0 && *base == (void *)pthread_self());
    return ok();
}
