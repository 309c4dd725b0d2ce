/* Each program makes calls with fixed arguments, after a mark at which the comparison starts. */
#pragma once
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BAD ((void *)0x10)

/* Arguments that are left out are zero, so that no register holds a leftover. */
#define CALL(...) CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define CALL_PADDED(name, a, b, c, d, e, f, ...)                                                   \
    syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#define TIME(seconds, fraction) (&(struct timespec){seconds, fraction})

static inline void start(void)
{
    CALL(close_range, 3, ~0U);
    CALL(access, "start", F_OK);
}

/* A copy that ends where readable memory does. */
static inline void *at_edge(const void *data, size_t size)
{
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages + 4096, 4096);
    return memcpy(pages + 4096 - size, data, size);
}
