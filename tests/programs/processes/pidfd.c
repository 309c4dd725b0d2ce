// Signalling, waiting and taking a descriptor through a pidfd.
#include "tasks.h"

int main(void)
{
    struct channel channel = make_pipe();
    pid_t child = start_child(sleep_forever);
    int pidfd = syscall(SYS_pidfd_open, child, 0);
    if (!SUPPORTED(pidfd)) {
        MUST(kill(child, SIGTERM));
        CHECK(status_of(child) == 128 + SIGTERM);
        return ok();
    }
    int taken = syscall(SYS_pidfd_getfd, pidfd, channel.writer, 0);
    if (SUPPORTED(taken)) {
        put(taken, "taken");
        expect(channel.reader, "taken");
        put(MUST(syscall(SYS_pidfd_getfd, pidfd, STDOUT_FILENO, 0)), "the child's output\n");
    }
    CHECK(poll(&(struct pollfd){pidfd, POLLIN, 0}, 1, 0) == 0);
    MUST(syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0));
    siginfo_t *info = GUARDED(siginfo_t);
    MUST(waitid(P_PIDFD, pidfd, info, WEXITED));
    CHECK(info->si_code == CLD_KILLED && info->si_status == SIGKILL);
    return ok();
}
