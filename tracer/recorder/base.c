#include "recorder/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "recorder/log.h"

enum { MAX_MESSAGE = 8192, MAX_WARNINGS = 100 };

void fail_with(int status, const char *format, ...)
{
    static bool failing;
    char message[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!failing) {
        failing = true;
        LOG_RECORD(RECORD_FAILURE, NUMBER(status), TEXT(message));
        log_flush();
    }
    _exit(status);
}

void warn(const char *format, ...)
{
    static VECTOR(char *) said;
    char message[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    vector_each (earlier, said)
        if (!strcmp(*earlier, message) || said.count == MAX_WARNINGS)
            return;
    vector_push(said, memcpy(allocate(strlen(message) + 1), message, strlen(message)));
    LOG_RECORD(RECORD_NOTICE, TEXT(message));
    log_flush();
}

void *reallocate(void *old, size_t size)
{
    void *memory = realloc(old, greater(size, 1));
    if (!memory)
        fail("the recorder ran out of memory");
    return memory;
}

void *allocate(size_t size)
{
    return memset(reallocate(NULL, size), 0, size);
}

void add_string(byte_vector *strings, const char *string)
{
    size_t size = strlen(string) + 1;
    vector_reserve(*strings, strings->count + size);
    memcpy(strings->items + strings->count, string, size);
    strings->count += size;
}

uint64_t nanoseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}
