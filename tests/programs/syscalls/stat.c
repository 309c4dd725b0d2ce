// Every way to read and change a file's attributes.
#include "check.h"

#include <linux/openat2.h>
#include <sys/vfs.h>

int main(void)
{
    umask(077);
    int fd = make_file("data", "12345");
    MUST(symlink("data", "link"));
    MUST(fchmod(fd, 0640));
    MUST(fchown(fd, getuid(), getgid()));
    MUST(futimens(fd, (struct timespec[]){{.tv_sec = 1000}, {.tv_sec = 2000}}));

    struct stat *status = GUARDED(struct stat);
    CHECK(syscall(SYS_stat, "link", status) == 0 && status->st_size == 5);
    status = GUARDED(struct stat);
    CHECK(syscall(SYS_lstat, "link", status) == 0 && S_ISLNK(status->st_mode));
    status = GUARDED(struct stat);
    CHECK(syscall(SYS_fstat, fd, status) == 0 && status->st_mtime == 2000);
    status = GUARDED(struct stat);
    CHECK(fstatat(AT_FDCWD, "data", status, 0) == 0 && (status->st_mode & 0777) == 0640);
    struct statx *extended = GUARDED(struct statx);
    CHECK(statx(fd, "", AT_EMPTY_PATH, STATX_ALL, extended) == 0 && extended->stx_size == 5);
    FAILS(stat("missing", GUARDED(struct stat)), ENOENT);
    MUST(statfs(".", GUARDED(struct statfs)));
    MUST(fstatfs(fd, GUARDED(struct statfs)));
    FAILS(faccessat(AT_FDCWD, "data", X_OK, AT_EACCESS), EACCES);

    struct open_how how = {.resolve = RESOLVE_NO_SYMLINKS};
    if (SUPPORTED(syscall(SYS_openat2, AT_FDCWD, "data", &how, sizeof how)))
        FAILS(syscall(SYS_openat2, AT_FDCWD, "link", &how, sizeof how), ELOOP);
    CHECK(umask(0) == 077);
    return ok();
}
