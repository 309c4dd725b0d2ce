// The program's own filters apply to its calls, and to nothing that the recorder does.
#include "tasks.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

static void filter(int number, unsigned verdict)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){COUNT(code), code}));
}

static void emulate(UNUSED int signo, siginfo_t *info, void *context)
{
    CHECK(info->si_syscall == SYS_getppid);
    CHECK((greg_t)info->si_call_addr == registers(context)[REG_RIP]);
    registers(context)[REG_RAX] = 4242;
}

static void inherit_and_die(void)
{
    FAILS(syscall(SYS_uname, guarded(512)), EDOM);
    filter(SYS_getuid, SECCOMP_RET_KILL_PROCESS);
    syscall(SYS_getuid);
}

int main(void)
{
    filter(SYS_uname, SECCOMP_RET_ERRNO | EDOM);
    char *untouched = guarded(512);
    FAILS(syscall(SYS_uname, untouched), EDOM);
    CHECK(is_filled(untouched, 512, POISON) && prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER);

    on_signal(SIGSYS, emulate, 0);
    filter(SYS_getppid, SECCOMP_RET_TRAP);
    CHECK(syscall(SYS_getppid) == 4242);

    CHECK(status_of(start_child(inherit_and_die)) == 128 + SIGSYS);
    MUST(syscall(SYS_getuid));
    return ok();
}
