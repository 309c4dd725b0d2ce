// clone3 writes through pointers in its argument, in the parent and in the child.
#include "tasks.h"

#include <linux/sched.h>

int main(void)
{
    int *pidfd = GUARDED(int);
    pid_t *in_parent = GUARDED(pid_t), *in_child = GUARDED(pid_t);
    struct clone_args arguments = {
        .flags = CLONE_PIDFD | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CLEAR_SIGHAND,
        .pidfd = (uintptr_t)pidfd,
        .parent_tid = (uintptr_t)in_parent,
        .child_tid = (uintptr_t)in_child,
        .exit_signal = SIGCHLD,
    };
    on_signal(SIGUSR1, count_signal, 0);
    pid_t child = syscall(SYS_clone3, &arguments, sizeof arguments);
    if (!SUPPORTED(child))
        return ok();
    if (child == 0) {
        CHECK(*in_child == getpid() && is_filled((char *)in_parent, 4, POISON));
        CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
        _exit(0);
    }
    CHECK(*in_parent == child && is_filled((char *)in_child, 4, POISON));
    CHECK(poll(&(struct pollfd){*pidfd, POLLIN, 0}, 1, -1) == 1 && status_of(child) == 0);
    FAILS(syscall(SYS_clone3, BAD_POINTER, sizeof arguments), EFAULT);
    return ok();
}
