#include "recorder/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "recorder/syscalls/numbers.h"
#include "runtime/steps.h"

const char *proc_path(pid_t tid, const char *format, ...)
{
    static char path[PATH_MAX + 64];
    int length = snprintf(path, sizeof path, "/proc/%d/", tid);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path + length, sizeof path - length, format, arguments);
    va_end(arguments);
    return path;
}

const char *proc_link(const char *path)
{
    static char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target - 1);
    target[length < 0 ? 0 : length] = 0;
    return target;
}

static void read_whole(const char *path, byte_vector *out)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    out->count = 0;
    for (;;) {
        vector_reserve(*out, out->count + 2 * PAGE_BYTES);
        ssize_t got =
            file < 0 ? 0 : read(file, out->items + out->count, out->capacity - out->count - 1);
        if (got == 0 || (got < 0 && errno != EINTR))
            break;
        out->count += got < 0 ? 0 : got;
    }
    out->items[out->count] = 0;
    if (file >= 0)
        close(file);
}

const byte_vector *proc_read(const char *path)
{
    static byte_vector contents;
    read_whole(path, &contents);
    return &contents;
}

static const char *stat_field(pid_t tid, int number)
{
    /* The second field is the program's name, which can hold anything. */
    const char *at =
        strrchr((const char *)proc_read(proc_path(tid, "task/%d/stat", tid))->items, ')');
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

char proc_state(pid_t tid)
{
    return *stat_field(tid, 3);
}

uint64_t proc_stat_field(pid_t tid, int number)
{
    return strtoull(stat_field(tid, number), NULL, 10);
}

uint64_t proc_keyed_number(const char *path, const char *key, int base)
{
    const char *at = strstr((const char *)proc_read(path)->items, key);
    return at ? strtoull(at + strlen(key), NULL, base) : 0;
}

bool proc_stat_descriptor(pid_t tid, int descriptor, struct stat *out)
{
    if (stat(proc_path(tid, "fd/%d", descriptor), out) == 0)
        return true;
    if (errno == EACCES && proc_state(tid) == 't')
        fail("cannot see the open files of thread %d, which has changed its user\n"
             "record it as the user that it runs as, or with CAP_SYS_PTRACE",
             tid);
    return false;
}

int proc_borrow_descriptor(pid_t pid, int descriptor)
{
    int process = syscall(__NR_pidfd_open, pid, 0);
    if (process < 0)
        return -1;
    int copy = syscall(__NR_pidfd_getfd, process, descriptor, 0);
    close(process);
    return copy;
}

static struct proc_mapping parse_mapping(char *at)
{
    struct proc_mapping mapping;
    mapping.start = strtoull(at, &at, 16);
    mapping.end = strtoull(at + 1, &at, 16);
    mapping.access = (at[1] == 'r' ? ACCESS_READ : 0) | (at[2] == 'w' ? ACCESS_WRITE : 0) |
                     (at[3] == 'x' ? ACCESS_EXECUTE : 0) | (at[4] == 's' ? ACCESS_SHARED : 0);
    mapping.offset = strtoull(at + 5, &at, 16);
    unsigned major = strtoul(at, &at, 16), minor = strtoul(at + 1, &at, 16);
    mapping.device = makedev(major, minor);
    mapping.inode = strtoull(at, &at, 10);
    mapping.name = at += strspn(at, " ");
    for (const char newline[] = "\\012"; (at = strstr(at, newline)); *at++ = '\n')
        memmove(at + 1, at + strlen(newline), strlen(at + strlen(newline)) + 1);
    return mapping;
}

const proc_mapping_vector *proc_mappings(pid_t tid)
{
    static byte_vector text;
    static proc_mapping_vector mappings;
    read_whole(proc_path(tid, "maps"), &text);
    mappings.count = 0;
    for (char *line = (char *)text.items, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = 0;
        vector_push(mappings, parse_mapping(line));
    }
    return &mappings;
}
