// The requests of fcntl that write to memory, and the common ones that do not.
#include "check.h"

#include <sys/file.h>

static struct flock *write_lock(off_t start, off_t length)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    return guarded_copy(&lock, sizeof lock);
}

int main(void)
{
    int fd = make_file("data", "0123456789"), other = MUST(open("data", O_RDWR));
    MUST(fcntl(fd, F_SETFD, FD_CLOEXEC));
    CHECK(fcntl(fd, F_GETFD) == FD_CLOEXEC);
    MUST(fcntl(fd, F_SETFL, O_APPEND));
    CHECK(fcntl(fd, F_GETFL) & O_APPEND);

    MUST(fcntl(fd, F_OFD_SETLKW, write_lock(2, 3)));
    struct flock *lock = write_lock(0, 0);
    CHECK(fcntl(other, F_GETLK, lock) == 0 && lock->l_start == 2 && lock->l_pid == -1);
    lock = write_lock(6, 1);
    CHECK(fcntl(other, F_OFD_GETLK, lock) == 0 && lock->l_type == F_UNLCK);
    FAILS(fcntl(other, F_SETLK, write_lock(0, 0)), EAGAIN);
    MUST(flock(fd, LOCK_EX));
    FAILS(flock(other, LOCK_EX | LOCK_NB), EWOULDBLOCK);

    struct channel pipe = make_pipe();
    MUST(fcntl(pipe.reader, F_SETOWN, getpid()));
    struct f_owner_ex *owner = GUARDED(struct f_owner_ex);
    CHECK(fcntl(pipe.reader, F_GETOWN_EX, owner) == 0 && owner->pid == getpid());
    CHECK(fcntl(pipe.reader, F_SETPIPE_SZ, PAGE) == PAGE);
    CHECK(fcntl(pipe.reader, F_GETPIPE_SZ) == PAGE);

    int sealed = MUST(memfd_create("sealed", MFD_ALLOW_SEALING));
    MUST(fcntl(sealed, F_ADD_SEALS, F_SEAL_GROW));
    CHECK(fcntl(sealed, F_GET_SEALS) & F_SEAL_GROW);
    FAILS(ftruncate(sealed, 1), EPERM);
    FAILS(fcntl(fd, 12345), EINVAL);
    return ok();
}
