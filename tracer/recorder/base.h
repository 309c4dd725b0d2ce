/* Failure, and growing arrays. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "runtime/image.h"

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
void *reallocate(void *old, size_t size);
uint64_t nanoseconds_now(void);

static inline bool same_time(struct timespec one, struct timespec other)
{
    return one.tv_sec == other.tv_sec && one.tv_nsec == other.tv_nsec;
}

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define vector_item_size(vector) sizeof(__typeof__(*(vector).items))

#define vector_reserve(vector, wanted)                                                             \
    do {                                                                                           \
        if ((vector).capacity < (wanted) || !(vector).items) {                                     \
            (vector).capacity = greater(greater(wanted, 8), 2 * (vector).capacity);                \
            (vector).items = (__typeof__((vector).items))reallocate(                               \
                (void *)(vector).items, (vector).capacity * vector_item_size(vector));             \
        }                                                                                          \
    } while (0)

#define vector_insert(vector, index, ...)                                                          \
    do {                                                                                           \
        size_t place_ = (index);                                                                   \
        vector_reserve(vector, (vector).count + 1);                                                \
        memmove((void *)((vector).items + place_ + 1), (void *)((vector).items + place_),          \
                ((vector).count - place_) * vector_item_size(vector));                             \
        (vector).items[place_] = __VA_ARGS__;                                                      \
        (vector).count++;                                                                          \
    } while (0)

#define vector_push(vector, ...) vector_insert(vector, (vector).count, __VA_ARGS__)

#define vector_remove(vector, index, number)                                                       \
    do {                                                                                           \
        size_t place_ = (index), number_ = (number);                                               \
        (vector).count -= number_;                                                                 \
        if (number_)                                                                               \
            memmove((void *)((vector).items + place_),                                             \
                    (void *)((vector).items + place_ + number_),                                   \
                    ((vector).count - place_) * vector_item_size(vector));                         \
    } while (0)

/* Removes a pointer from a vector of pointers. */
#define vector_drop(vector, pointer)                                                               \
    for (size_t at_ = 0; at_ < (vector).count; at_++)                                              \
        if ((vector).items[at_] == (pointer))                                                      \
    vector_remove(vector, at_, 1)

#define vector_each(item, vector)                                                                  \
    for (__typeof__(*(vector).items) *(item) = (vector).items;                                     \
         (vector).items && (item) && (item) < (vector).items + (vector).count; (item)++)

typedef VECTOR(uint8_t) byte_vector;

/* Appends the string and its zero byte. */
void add_string(byte_vector *strings, const char *string);

struct range {
    uint64_t start, end;
};
