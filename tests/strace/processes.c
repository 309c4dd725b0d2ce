#include "calls.h"
#include <asm/prctl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

static char buffer[4096];

static void children(void)
{
    int status, tid;
    siginfo_t info;
    if (!CALL(clone, CLONE_CHILD_CLEARTID | CLONE_CHILD_SETTID | SIGCHLD, 0, 0, &tid))
        _exit(3);
    CALL(wait4, -1, &status, 0);
    if (!CALL(clone, CLONE_PARENT_SETTID | SIGCHLD, 0, &tid))
        raise(SIGKILL);
    CALL(wait4, -1, &status, WUNTRACED | __WALL);
    struct clone_args args = {
        .flags = CLONE_PARENT_SETTID, .parent_tid = (uintptr_t)&tid, .exit_signal = SIGCHLD};
    if (!CALL(clone3, &args, sizeof args))
        _exit(0);
    CALL(waitid, P_ALL, 0, &info, WEXITED);
    CALL(wait4, -1, &status, WNOHANG | WCONTINUED);
    /* The kernel rejects a thread that does not share its handlers. */
    CALL(clone, CLONE_THREAD | CLONE_SETTLS | CLONE_FS, BAD, 0, 0, 0x20);
    args = (struct clone_args){.flags = CLONE_THREAD | CLONE_SETTLS | CLONE_CHILD_CLEARTID};
    CALL(clone3, &args, sizeof args);
    CALL(clone3, BAD, sizeof args);
    CALL(unshare, 0);
}

static void programs(void)
{
    char *words[40] = {"one", "a word that is longer than the limit on strings", BAD};
    CALL(execve, "missing", words, words + 2);
    CALL(execve, "missing", NULL, BAD);
    CALL(execve, "missing", at_edge(words, 8), at_edge(words, 8));
    for (int i = 0; i < 39; i++)
        words[i] = "w";
    CALL(execveat, AT_FDCWD, "missing", words, words, AT_SYMLINK_NOFOLLOW);
    CALL(execve, "missing", words + 7, words + 39);
    CALL(execve, "missing", words + 39, NULL);
}

static void attributes(void)
{
    CALL(prlimit64, 0, RLIMIT_NOFILE, ((long[]){100, 1024}));
    CALL(prlimit64, 0, RLIMIT_CORE, ((long[]){0, 0}));
    CALL(getrlimit, RLIMIT_NOFILE, buffer);
    CALL(setrlimit, 99, ((long[]){8 << 20, -1}));
    CALL(prctl, PR_SET_NAME, "a name that is too long");
    CALL(prctl, PR_GET_NAME, buffer);
    CALL(prctl, PR_SET_PDEATHSIG, SIGTERM);
    CALL(prctl, PR_GET_PDEATHSIG, buffer);
    CALL(prctl, PR_CAPBSET_READ, CAP_MAC_OVERRIDE);
    CALL(prctl, PR_SET_NO_NEW_PRIVS, 1);
    CALL(prctl, PR_GET_DUMPABLE);
    CALL(prctl, PR_SET_DUMPABLE, 1);
    CALL(prctl, 9999, 1, 2);
    CALL(arch_prctl, ARCH_GET_FS, buffer);
    CALL(arch_prctl, ARCH_SET_GS, 0);
    CALL(capget, ((int[]){_LINUX_CAPABILITY_VERSION_3, 0}), buffer);
    CALL(capset, ((int[]){_LINUX_CAPABILITY_VERSION_3, -1}), ((int[]){3, 0, 0, 1, 0, 0}));
    CALL(uname, buffer);
    CALL(getresuid, buffer, buffer + 4, buffer + 8);
    CALL(setresgid, -1, -1, -1);
    CALL(getgroups, 0, NULL);
    CALL(getgroups, 100, buffer);
    CALL(getpriority, PRIO_PROCESS, 0);
    CALL(getrusage, RUSAGE_CHILDREN, buffer);
    CALL(sched_getscheduler, 0);
    CALL(sched_getparam, 0, buffer);
    CALL(sched_setaffinity, -1, 8, &(long){0x15});
    CALL(sched_getaffinity, 0, 128, buffer);
    CALL(personality, 0xffffffff);
}

int main(void)
{
    sigprocmask(SIG_BLOCK, &(sigset_t){{1 << (SIGCHLD - 1)}}, NULL);
    start();
    programs();
    attributes();
    children();
    return 7;
}
