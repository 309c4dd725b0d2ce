/* Names, descriptors and the attributes of files. */
#include <fcntl.h>
#include <linux/falloc.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "recorder/buffers.h"
#include "recorder/sinks.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"

static bool truncates(const struct task *task, const struct call *call)
{
    uint64_t flags = call->arguments[call->number == __NR_open ? 1 : 2];
    if (call->number == __NR_openat2 && !tracee_read_value(task, call->arguments[2], &flags))
        return false;
    return call->number == __NR_creat || flags & O_TRUNC;
}

/* Opening a FIFO blocks; truncating a mapped file must not happen while another thread runs. */
static void prepare_open(struct task *task, struct call *call)
{
    call->settles = truncates(task, call);
}

static void finish_open(struct task *task, struct call *call)
{
    if (call->settles && !call_failed(call))
        sinks_file_changed(task, call->result, 0, 0);
}

static void finish_dup(struct task *task, struct call *call)
{
    sinks_note_duplicate(task, call->arguments[0], call->result);
}

static void finish_ftruncate(struct task *task, struct call *call)
{
    if (!call_failed(call))
        sinks_file_changed(task, call->arguments[0], 0, 0);
}

/* For a change by name, which may be a name of any file that is mapped. */
static void recheck_files(struct task *task, struct call *call)
{
    (void)task;
    for (size_t i = 0; !call_failed(call) && i < objects.count; i++)
        if (objects.items[i]->descriptor >= 0)
            object_refresh(objects.items[i], 0, 0);
}

static void finish_fallocate(struct task *task, struct call *call)
{
    uint64_t mode = call->arguments[1], start = call->arguments[2], end = start;
    if (mode & (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE))
        end = start + call->arguments[3];
    if (mode & (FALLOC_FL_COLLAPSE_RANGE | FALLOC_FL_INSERT_RANGE))
        end = UINT64_MAX;
    sinks_file_changed(task, call->arguments[0], start, end);
}

static void prepare_name_to_handle(struct task *task, struct call *call)
{
    enum { UNIQUE_MOUNT_ID = 1 };
    struct file_handle handle;
    if (tracee_read_value(task, call->arguments[2], &handle))
        buffers_add_argument(task, 2, sizeof handle + lesser(handle.handle_bytes, MAX_HANDLE_SZ));
    buffers_add_argument(task, 3,
                         call->arguments[4] & UNIQUE_MOUNT_ID ? sizeof(uint64_t) : sizeof(int));
}

static void prepare_getxattrat(struct task *task, struct call *call)
{
    struct {
        uint64_t value;
        uint32_t size, flags;
    } request;
    if (tracee_read_value(task, call->arguments[4], &request))
        buffers_add(task, (struct buffer){request.value, request.size, BUFFER_FROM_RESULT,
                                          .parent = IN_ARGUMENT});
}

#define OPEN(call, gate)                                                                           \
    CALL(call, .buffered = (gate), .blocking = MAY_BLOCK, .reaches = truncates,                    \
         .prepare = prepare_open, .finish = finish_open)

const struct syscall file_syscalls[] = {
    OPEN(open, GATE_OPEN_FILE),
    OPEN(openat, GATE_OPEN_FILE),
    OPEN(openat2, GATE_SHUT),
    OPEN(creat, GATE_SHUT),
    OPEN(open_by_handle_at, GATE_SHUT),
    CALL(close, .buffered = GATE_CLOSE),
    PLAIN(close_range),
    CALL(dup, .finish = finish_dup),
    CALL(dup2, .finish = finish_dup),
    CALL(dup3, .finish = finish_dup),
    CALL(pipe, .writes = {FIXED(0, int[2])}),
    CALL(pipe2, .writes = {FIXED(0, int[2])}),
    PLAIN(memfd_create),
    CALL(lseek, .buffered = GATE_OPEN),
    PLAIN(flock),
    PLAIN(fsync),
    PLAIN(fdatasync),
    PLAIN(sync),
    PLAIN(syncfs),
    PLAIN(sync_file_range),
    PLAIN(readahead),
    CALL(fadvise64, .buffered = GATE_QUICK),
    CALL(cachestat, .writes = {FIXED(2, uint64_t[5])}),
    CALL(truncate, .reaches = always, .finish = recheck_files),
    CALL(ftruncate, .reaches = always, .finish = finish_ftruncate),
    CALL(fallocate, .reaches = always, .finish = finish_fallocate),

    CALL(stat, .buffered = GATE_OPEN, .writes = {FIXED(1, struct stat)}),
    CALL(fstat, .buffered = GATE_OPEN, .writes = {FIXED(1, struct stat)}),
    CALL(lstat, .buffered = GATE_OPEN, .writes = {FIXED(1, struct stat)}),
    CALL(newfstatat, .buffered = GATE_OPEN, .writes = {FIXED(2, struct stat)}),
    CALL(statx, .buffered = GATE_OPEN, .writes = {FIXED(4, struct statx)}),
    QUICK(statfs, .writes = {FIXED(1, struct statfs)}),
    QUICK(fstatfs, .writes = {FIXED(1, struct statfs)}),
    CALL(ustat, .writes = {FIXED(1, uint64_t[4])}),
    CALL(access, .buffered = GATE_OPEN),
    CALL(faccessat, .buffered = GATE_OPEN),
    CALL(faccessat2, .buffered = GATE_QUICK),
    QUICK(getdents, .writes = {RESULT(1, 2, char)}),
    QUICK(getdents64, .writes = {RESULT(1, 2, char)}),
    QUICK(getcwd, .writes = {RESULT(0, 1, char)}),
    QUICK(readlink, .writes = {RESULT(1, 2, char)}),
    QUICK(readlinkat, .writes = {RESULT(2, 3, char)}),
    CALL(name_to_handle_at, .prepare = prepare_name_to_handle),

    CALL(chdir, .buffered = GATE_QUICK),
    CALL(fchdir, .buffered = GATE_QUICK),
    PLAIN(chroot),
    CALL(umask, .buffered = GATE_QUICK),
    CALL(mkdir, .buffered = GATE_QUICK),
    CALL(mkdirat, .buffered = GATE_QUICK),
    PLAIN(rmdir),
    PLAIN(mknod),
    PLAIN(mknodat),
    PLAIN(link),
    PLAIN(linkat),
    PLAIN(symlink),
    PLAIN(symlinkat),
    CALL(unlink, .buffered = GATE_QUICK),
    CALL(unlinkat, .buffered = GATE_QUICK),
    CALL(rename, .buffered = GATE_QUICK),
    CALL(renameat, .buffered = GATE_QUICK),
    CALL(renameat2, .buffered = GATE_QUICK),
    CALL(chmod, .buffered = GATE_QUICK),
    CALL(fchmod, .buffered = GATE_QUICK),
    CALL(fchmodat, .buffered = GATE_QUICK),
    PLAIN(fchmodat2),
    PLAIN(chown),
    CALL(fchown, .buffered = GATE_QUICK),
    PLAIN(lchown),
    CALL(fchownat, .buffered = GATE_QUICK),
    CALL(utime, .reaches = always, .finish = recheck_files),
    CALL(utimes, .reaches = always, .finish = recheck_files),
    CALL(futimesat, .reaches = always, .finish = recheck_files),
    CALL(utimensat, .reaches = always, .finish = recheck_files),
    CALL(file_getattr, .writes = {ARRAY(2, 3, char)}),
    PLAIN(file_setattr),

    PLAIN(setxattr),
    PLAIN(lsetxattr),
    PLAIN(fsetxattr),
    PLAIN(setxattrat),
    PLAIN(removexattr),
    PLAIN(lremovexattr),
    PLAIN(fremovexattr),
    PLAIN(removexattrat),
    QUICK(getxattr, .writes = {RESULT(2, 3, char)}),
    QUICK(lgetxattr, .writes = {RESULT(2, 3, char)}),
    QUICK(fgetxattr, .writes = {RESULT(2, 3, char)}),
    CALL(getxattrat, .prepare = prepare_getxattrat),
    CALL(listxattr, .writes = {RESULT(1, 2, char)}),
    CALL(llistxattr, .writes = {RESULT(1, 2, char)}),
    CALL(flistxattr, .writes = {RESULT(1, 2, char)}),
    CALL(listxattrat, .writes = {RESULT(3, 4, char)}),

    PLAIN(inotify_init),
    PLAIN(inotify_init1),
    PLAIN(inotify_add_watch),
    PLAIN(inotify_rm_watch),
    PLAIN(fanotify_init),
    PLAIN(fanotify_mark),
    END_OF_ROWS,
};
