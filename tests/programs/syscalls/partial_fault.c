// A call that fails with EFAULT may have written the part of its buffer that exists.
#include "check.h"

int main(void)
{
    FAILS(syscall(SYS_uname, guarded(200)), EFAULT);
    FAILS(syscall(SYS_stat, ".", guarded(64)), EFAULT);
    uid_t *real = GUARDED(uid_t);
    FAILS(syscall(SYS_getresuid, real, BAD_POINTER, BAD_POINTER), EFAULT);
    CHECK(*real == getuid());
    return ok();
}
