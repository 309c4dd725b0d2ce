/* Failure, memory and time. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "support/vector.h"

enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/*
 * The only answer to an error is to end the recording, so these do not return. They put the message
 * in the pinball, which stays replayable up to here; the kernel then kills every recorded process.
 * Lines after the first say what the user can do.
 */
_Noreturn void fail_with(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define fail(...) fail_with(EXIT_OWN_FAILURE, __VA_ARGS__)

/* Says it once, however often it is called. */
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

void *allocate(size_t size); /* zeroed */
uint64_t nanoseconds_now(void);

static inline bool same_time(struct timespec one, struct timespec other)
{
    return one.tv_sec == other.tv_sec && one.tv_nsec == other.tv_nsec;
}

/* Appends the string and its zero byte. */
void add_string(byte_vector *strings, const char *string);

struct range {
    uint64_t start, end;
};
