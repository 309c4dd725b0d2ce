// Who and where the process is.
#include "check.h"

#include <linux/capability.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

int main(void)
{
    say("%d %d %d %d %d", getpid(), getppid(), gettid(), getpgrp(), getsid(0));
    CHECK(getpid() == gettid());
    uid_t *effective = GUARDED(uid_t);
    CHECK(getresuid(GUARDED(uid_t), effective, GUARDED(uid_t)) == 0 && *effective == geteuid());
    MUST(getresgid(GUARDED(gid_t), GUARDED(gid_t), GUARDED(gid_t)));
    MUST(setresuid(-1, geteuid(), -1));
    int groups = MUST(getgroups(0, NULL));
    CHECK(getgroups(groups + 1, guarded((groups + 1) * sizeof(gid_t))) == groups);
    struct utsname *system = GUARDED(struct utsname);
    CHECK(uname(system) == 0 && holds(system->machine, "x86_64"));
    MUST(sysinfo(GUARDED(struct sysinfo)));

    // An unknown version is answered by writing the right one into the header.
    struct __user_cap_header_struct *header = guarded_copy(&(long){0}, sizeof *header);
    MUST(syscall(SYS_capget, header, NULL));
    CHECK(header->version == _LINUX_CAPABILITY_VERSION_3);
    MUST(syscall(SYS_capget, header, guarded(2 * sizeof(struct __user_cap_data_struct))));
    return ok();
}
