// With these, the kernel would write to memory at any time. Programs fall back when they fail.
// native: no
#include "check.h"

#include <linux/userfaultfd.h>
#include <sys/rseq.h>

#define REFUSED(call) CHECK((call) == -1 && is_lacking(errno))

int main(void)
{
    CHECK(__rseq_size == 0);
    REFUSED(syscall(SYS_rseq, memset(guarded(32), 0, 32), 32, 0, RSEQ_SIG));
    REFUSED(syscall(SYS_io_uring_setup, 4, memset(guarded(120), 0, 120)));
    REFUSED(syscall(SYS_io_setup, 4, &(long){0}));
    REFUSED(syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY));
    CHECK(pkey_alloc(0, 0) == -1 && (is_lacking(errno) || errno == ENOSPC || errno == EINVAL));
    return ok();
}
