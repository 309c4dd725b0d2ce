#include "calls.h"
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <termios.h>

static char buffer[4096];

static void transfers(int fd)
{
    for (int byte = 0; byte < 256; byte++)
        buffer[byte] = (char)byte;
    for (int from = 0; from < 256; from += 32)
        CALL(write, fd, buffer + from, 32);
    CALL(write, fd, "\0000\0007\0008\0339\0331\3771", 12);
    CALL(write, fd, buffer + 'A', 33);
    CALL(write, fd, "", 0);
    CALL(write, fd, NULL, 0);
    CALL(write, fd, BAD, 4);
    CALL(write, -1, at_edge("abc", 3), 4);
    CALL(write, -1, buffer, -1);
    CALL(lseek, fd, -8, SEEK_END);
    CALL(lseek, fd, 0, 99);
    CALL(read, fd, buffer, 100);
    CALL(read, fd, buffer, 100);
    CALL(read, -1, buffer, 100);
    CALL(pread64, fd, buffer, 100, 65);
    CALL(pwrite64, fd, "xyz", 3, 1L << 20);
    struct iovec parts[40] = {{buffer, 3}, {buffer + 8, 40}, {buffer + 64, 5}};
    CALL(writev, fd, parts, 3);
    CALL(writev, fd, parts, 40);
    CALL(writev, fd, parts, 0);
    CALL(writev, fd, BAD, 2);
    CALL(writev, fd, at_edge(parts, sizeof *parts), 2);
    CALL(preadv, fd, parts, 3, (1L << 20) - 2);
    CALL(preadv2, fd, parts, 1, 65, 0, RWF_HIPRI);
    CALL(pwritev2, fd, parts, 1, -1, 0, RWF_DSYNC | RWF_APPEND);
    CALL(readv, -1, parts, 2);
    int copy = (int)CALL(creat, "copy", 0600);
    CALL(sendfile, copy, fd, &(long){2}, 5);
    CALL(sendfile, copy, fd, NULL, 0);
    CALL(copy_file_range, fd, &(long){1}, copy, NULL, 4);
    CALL(fadvise64, fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    CALL(fallocate, -1, FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE, 0, 4096);
    CALL(ftruncate, fd, 10);
}

static void status(int fd)
{
    CALL(fstat, fd, buffer);
    CALL(fstat, fd, BAD);
    CALL(stat, "/dev/null", buffer);
    CALL(stat, "missing", buffer);
    CALL(symlink, "file", "link");
    CALL(lstat, "link", buffer);
    CALL(readlink, "link", buffer, 100);
    CALL(fchmod, fd, 06755);
    CALL(newfstatat, fd, "", buffer, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW);
    CALL(statx, AT_FDCWD, "file", AT_NO_AUTOMOUNT, STATX_MODE | STATX_SIZE, buffer);
    CALL(statx, AT_FDCWD, "missing", AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_BTIME, buffer);
    CALL(statfs, "/proc", buffer);
    CALL(access, "file", R_OK | W_OK | X_OK);
    CALL(faccessat2, AT_FDCWD, "file", R_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW);
    CALL(utimensat, fd, NULL, ((struct timespec[]){{1000000000, 5}, {0, UTIME_OMIT}}));
    CALL(utimensat, AT_FDCWD, "link", NULL, AT_SYMLINK_NOFOLLOW);
    CALL(utimes, "file", ((long[]){1000000000, 5, 0, 0}));
    CALL(utime, "file", ((long[]){1000000000, 0}));
    CALL(setxattr, "missing", "user.a", "value", 5, 1);
    CALL(getxattr, "missing", "user.a", buffer, 100);
    CALL(fchownat, AT_FDCWD, "file", -1, -1, 0);
}

static void paths(void)
{
    CALL(open, BAD, O_RDONLY);
    CALL(open, NULL, O_WRONLY | O_APPEND | O_NONBLOCK | O_SYNC | O_NOCTTY | O_DIRECT);
    CALL(open, "", O_ACCMODE | O_DSYNC | O_NOFOLLOW | O_NOATIME | O_ASYNC | 0x40008000);
    CALL(open, "", O_RDWR | O_TMPFILE | O_CLOEXEC | O_EXCL, 0);
    CALL(open, at_edge("abc", 3), O_PATH);
    CALL(open, at_edge("abc", 4), O_PATH);
    CALL(open, "a name that is longer than the limit on strings, \"\303\251\"\n", O_RDONLY);
    static char endless[5000];
    CALL(chdir, memset(endless, 'a', sizeof endless));
    CALL(openat2, AT_FDCWD, "missing", (&(struct open_how){O_RDWR, 0, RESOLVE_BENEATH}), 24);
    CALL(umask, 027);
    CALL(mkdir, "folder", 0777);
    CALL(mknodat, AT_FDCWD, "folder/fifo", S_IFIFO | 0600);
    CALL(mknod, "missing/device", S_IFCHR | 0600, 0x103);
    int folder = (int)CALL(openat, AT_FDCWD, "folder", O_DIRECTORY | O_CLOEXEC | O_NONBLOCK);
    CALL(getdents64, folder, buffer, sizeof buffer);
    CALL(getdents64, folder, buffer, sizeof buffer);
    CALL(getdents64, -1, buffer, sizeof buffer);
    CALL(renameat2, folder, "fifo", AT_FDCWD, "file", RENAME_NOREPLACE);
    CALL(linkat, folder, "fifo", folder, "fifo", AT_SYMLINK_FOLLOW);
    CALL(unlinkat, AT_FDCWD, "folder", AT_REMOVEDIR);
    int watcher = (int)CALL(inotify_init1, IN_CLOEXEC | IN_NONBLOCK);
    CALL(inotify_add_watch, watcher, "folder", IN_CREATE | IN_MODIFY | IN_ONLYDIR);
    CALL(chdir, "/proc");
    CALL(getcwd, buffer, 100);
    CALL(getcwd, buffer, 1);
}

static void controls(int fd)
{
    CALL(fcntl, fd, F_GETFD);
    CALL(fcntl, fd, F_SETFD, FD_CLOEXEC);
    CALL(fcntl, fd, F_GETFD);
    CALL(fcntl, fd, F_SETFL, O_NONBLOCK);
    CALL(fcntl, fd, F_GETFL);
    CALL(fcntl, fd, F_DUPFD_CLOEXEC, 10);
    CALL(fcntl, fd, F_GETLEASE);
    CALL(fcntl, fd, 9999, 5);
    struct flock lock = {.l_type = F_WRLCK, .l_start = 1, .l_len = 2};
    CALL(fcntl, fd, F_SETLK, &lock);
    CALL(fcntl, fd, F_GETLK, &lock);
    CALL(flock, fd, LOCK_EX | LOCK_NB);
    CALL(dup3, fd, 20, O_CLOEXEC);
    int ends[2];
    CALL(pipe2, ends, O_CLOEXEC | O_NONBLOCK);
    CALL(fcntl, ends[0], F_GETFL);
    CALL(fcntl, ends[0], F_SETPIPE_SZ, 4096);
    CALL(ioctl, ends[0], FIONREAD, buffer);
    CALL(ioctl, ends[0], FIONBIO, &(int){1});
    CALL(ioctl, ends[0], FIOCLEX);
    CALL(ioctl, ends[0], TCGETS, buffer);
    CALL(ioctl, -1, _IOR(0xee, 1, long), BAD);
    CALL(ioctl, -1, FICLONE, 3);
    int memory = (int)CALL(memfd_create, "name", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    CALL(fcntl, memory, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK);
    CALL(fcntl, memory, F_GET_SEALS);
    int terminal = (int)CALL(open, "/dev/ptmx", O_RDWR | O_NOCTTY);
    CALL(ioctl, terminal, TCGETS, buffer);
    CALL(ioctl, terminal, TCSETSW, buffer);
    CALL(ioctl, terminal, TCSETS, buffer);
    CALL(ioctl, terminal, TCSETSF, memset(buffer, 0xff, 8));
    CALL(ioctl, -1, TCSETSF, memset(buffer, 0xff, 16));
    CALL(ioctl, -1, TCSETSF, memset(buffer, 0, 16));
    CALL(ioctl, terminal, TIOCSWINSZ, (&(struct winsize){24, 80, 0, 0}));
    CALL(ioctl, terminal, TIOCGWINSZ, buffer);
    CALL(ioctl, terminal, TIOCGPGRP, buffer);
    CALL(ioctl, terminal, TCFLSH, TCIFLUSH);
}

int main(void)
{
    umask(022);
    start();
    int fd = (int)CALL(openat, AT_FDCWD, "file", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    transfers(fd);
    status(fd);
    controls(fd);
    paths();
    syscall(1000, 1L, 0L, 3L, 4L, 5L, -1L);
    return 0;
}
