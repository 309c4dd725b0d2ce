// What every test program shares.
//
// A program checks Linux's behaviour itself, which catches a recorder that changes it. It also
// prints a hash of the memory that the kernel wrote, which catches a write that the recorder
// missed: the replay then prints something else. The last line of a good run is "ok".
#pragma once

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096L
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define BAD_POINTER ((void *)PAGE)
#define POISON ((char)0xa5)
#define MILLISECONDS(n) (&(struct timespec){.tv_sec = (n) / 1000, .tv_nsec = (n) % 1000 * 1000000L})
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define UNUSED __attribute__((unused))

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

// The result of a call that has to succeed.
#define MUST(call)                                                                                 \
    ({                                                                                             \
        __auto_type must_result = (call);                                                          \
        if ((long)must_result == -1)                                                               \
            fail(__FILE__, __LINE__, #call);                                                       \
        must_result;                                                                               \
    })

#define FAILS(call, error) CHECK((long)(call) == -1 && errno == (error))

// Whether a call worked. It may fail only because this kernel, file system or container lacks it.
#define SUPPORTED(call) ((long)(call) != -1 || (CHECK(is_lacking(errno)), false))

#define GUARDED(type) ((type *)guarded(sizeof(type)))

static inline _Noreturn void fail(const char *file, int line, const char *what)
{
    dprintf(STDERR_FILENO, "%s:%d: failed: %s (errno: %m)\n", file, line, what);
    _exit(1);
}

static inline bool is_lacking(int error)
{
    return error == ENOSYS || error == EOPNOTSUPP || error == EPERM;
}

// One line in one write, so that neither fork nor a signal handler can repeat or split it.
static inline __attribute__((format(printf, 1, 2))) void say(const char *format, ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    CHECK(length < (int)sizeof line);
    line[length++] = '\n';
    CHECK(write(STDOUT_FILENO, line, length) == length);
}

// Prints a hash of the whole pages that hold `bytes`, so a write beside them shows too.
static inline void show(const void *bytes, size_t size)
{
    uint64_t hash = 0;
    for (uintptr_t at = (uintptr_t)bytes & -PAGE; at % PAGE || at < (uintptr_t)bytes + size;
         at += sizeof hash) {
        uint64_t word;
        memcpy(&word, (const void *)at, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * 0x100000001b3;
    }
    say("%016lx", hash);
}

static inline char *map_anonymous(size_t size, int flags)
{
    return MUST(mmap(NULL, size, READ_WRITE, MAP_ANONYMOUS | flags, -1, 0));
}

static inline char *map_file(int fd, size_t size, int flags)
{
    return MUST(mmap(NULL, size, READ_WRITE, flags, fd, 0));
}

// Free addresses with a hole on each side, far from where the kernel places mappings by itself.
static inline char *free_addresses(size_t size)
{
    static atomic_uintptr_t next = 0x200000000000;
    return (char *)atomic_fetch_add(&next, (size + 2 * PAGE) & -PAGE);
}

static inline char *map_alone(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    return MUST(mmap(free_addresses(size), size, READ_WRITE, flags, -1, 0));
}

static struct iovec guarded_buffers[256];
static atomic_size_t guarded_count;

// A buffer full of POISON that ends at an unmapped page. ok() shows it.
static inline void *guarded(size_t size)
{
    size_t mapped = (size + PAGE - 1) & -PAGE;
    char *buffer = (char *)memset(map_alone(mapped), POISON, mapped) + mapped - size;
    size_t index = guarded_count++;
    CHECK(index < COUNT(guarded_buffers));
    guarded_buffers[index] = (struct iovec){buffer, size};
    return buffer;
}

static inline void *guarded_copy(const void *bytes, size_t size)
{
    return memcpy(guarded(size), bytes, size);
}

static inline int ok(void)
{
    for (size_t i = 0; i < guarded_count; i++)
        show(guarded_buffers[i].iov_base, guarded_buffers[i].iov_len);
    say("ok");
    return 0;
}

static inline bool holds(const void *bytes, const char *text)
{
    return memcmp(bytes, text, strlen(text)) == 0;
}

static inline bool is_filled(const char *bytes, size_t size, char value)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static inline void put(int fd, const char *text)
{
    CHECK(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
}

// Reads `text`, and nothing else, with one call.
static inline void expect(int fd, const char *text)
{
    char *buffer = guarded(strlen(text));
    CHECK(read(fd, buffer, strlen(text)) == (ssize_t)strlen(text) && holds(buffer, text));
}

// A new file, open for reading and writing at offset 0.
static inline int make_file(const char *name, const char *text)
{
    int fd = MUST(open(name, O_RDWR | O_CREAT | O_EXCL, 0600));
    put(fd, text);
    MUST(lseek(fd, 0, SEEK_SET));
    return fd;
}

static inline int make_filled_file(const char *name, size_t size, char value)
{
    int fd = make_file(name, "");
    char *bytes = memset(malloc(size), value, size);
    CHECK(pwrite(fd, bytes, size, 0) == (ssize_t)size);
    free(bytes);
    return fd;
}

struct channel {
    int reader, writer;
};

static inline struct channel make_pipe(void)
{
    int ends[2];
    MUST(pipe(ends));
    return (struct channel){ends[0], ends[1]};
}

static inline struct channel make_socket_pair(int type)
{
    int ends[2];
    MUST(socketpair(AF_UNIX, type, 0, ends));
    return (struct channel){ends[0], ends[1]};
}
