// A bad pointer gives EFAULT, not a signal, and an unknown call gives ENOSYS.
#include "check.h"

int main(void)
{
    int fd = make_file("data", "hello");
    FAILS(syscall(SYS_read, fd, BAD_POINTER, 5), EFAULT);
    FAILS(syscall(SYS_write, fd, BAD_POINTER, 5), EFAULT);
    FAILS(syscall(SYS_readv, fd, BAD_POINTER, 1), EFAULT);
    FAILS(syscall(SYS_readv, fd, &(struct iovec){BAD_POINTER, 5}, 1), EFAULT);
    FAILS(syscall(SYS_openat, AT_FDCWD, BAD_POINTER, O_RDONLY), EFAULT);
    FAILS(syscall(SYS_fstat, fd, BAD_POINTER), EFAULT);
    FAILS(syscall(SYS_getcwd, BAD_POINTER, PAGE), EFAULT);
    FAILS(syscall(SYS_pipe2, BAD_POINTER, 0), EFAULT);
    FAILS(syscall(SYS_poll, BAD_POINTER, 1, 0), EFAULT);
    FAILS(syscall(SYS_select, 1, BAD_POINTER, NULL, NULL, NULL), EFAULT);
    FAILS(syscall(SYS_nanosleep, BAD_POINTER, NULL), EFAULT);
    FAILS(syscall(SYS_clock_gettime, CLOCK_REALTIME, BAD_POINTER), EFAULT);
    FAILS(syscall(SYS_getrandom, BAD_POINTER, 8, 0), EFAULT);
    FAILS(syscall(SYS_rt_sigaction, SIGUSR1, BAD_POINTER, NULL, 8), EFAULT);
    FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, BAD_POINTER, NULL, 8), EFAULT);
    FAILS(syscall(SYS_execve, BAD_POINTER, NULL, NULL), EFAULT);
    struct channel pair = make_socket_pair(SOCK_DGRAM);
    put(pair.writer, "x");
    FAILS(syscall(SYS_recvmsg, pair.reader, BAD_POINTER, 0), EFAULT);
    FAILS(syscall(SYS_sendmsg, pair.writer, BAD_POINTER, 0), EFAULT);
    FAILS(syscall(9999), ENOSYS);
    FAILS(syscall(-1), ENOSYS);
    expect(fd, "hello");
    return ok();
}
