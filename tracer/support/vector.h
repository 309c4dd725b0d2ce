/* Growing arrays, for the C code that has a C library. */
#pragma once

#include <string.h>

#include "runtime/image.h"

/* Each program has its own, which does not return if memory runs out. */
void *reallocate(void *old, size_t size);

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

#define vector_push(vector, ...)                                                                   \
    do {                                                                                           \
        vector_reserve(vector, (vector).count + 1);                                                \
        (vector).items[(vector).count] = __VA_ARGS__;                                              \
        (vector).count++;                                                                          \
    } while (0)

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
