// Calls that ask about pages or pin them.
#include "check.h"

int main(void)
{
    char *pages = map_alone(3 * PAGE);
    if (SUPPORTED(mlock(pages + PAGE, PAGE))) {
        unsigned char *resident = guarded(3);
        CHECK(mincore(pages, 2 * PAGE + 1, resident) == 0 && (resident[1] & 1));
        MUST(munlock(pages + PAGE, PAGE));
    }
    MUST(msync(pages, PAGE, MS_SYNC));
    FAILS(msync(pages, 4 * PAGE, MS_SYNC), ENOMEM);
    int *policy = GUARDED(int);
    if (SUPPORTED(syscall(SYS_get_mempolicy, policy, guarded(128), 1024, NULL, 0)))
        CHECK(*policy >= 0);
    return ok();
}
