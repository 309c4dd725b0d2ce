/*
 * The models turn a sandbox's stream of notes into what plugins see. They are a library in the
 * engine's process; replay/_stream/_models.py is the twin of all that is marked EXPORT.
 *
 * The stream lies in memory that a stranger's code can write at any time. So whatever is used as an
 * index or a size is read once and checked, and the rest is only data.
 */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#include "support/vector.h"

#define EXPORT __attribute__((visibility("default")))

/* For a loop that is compiled once for each value of a constant argument. */
#define INLINE static inline __attribute__((always_inline))

#define NOT_FOUND UINT32_MAX

void *allocate(size_t size); /* zeroed */

struct link {
    uint32_t hash, next;
};

/* Finds the items of a vector by a hash. Items are added in the order of their numbers. */
struct index {
    uint32_t *buckets;
    size_t bucket_count;
    VECTOR(struct link) links;
};

void index_add(struct index *index, uint32_t hash);
void index_deinit(struct index *index);

/* The first item with this hash in the chain from `item`, or NOT_FOUND. */
static inline uint32_t index_skip(const struct index *index, uint32_t item, uint32_t hash)
{
    while (item != NOT_FOUND && index->links.items[item].hash != hash)
        item = index->links.items[item].next;
    return item;
}

static inline uint32_t index_first(const struct index *index, uint32_t hash)
{
    if (!index->bucket_count)
        return NOT_FOUND;
    return index_skip(index, index->buckets[hash & (index->bucket_count - 1)], hash);
}

#define index_each(item, index, hash)                                                              \
    for (uint32_t item = index_first(index, hash); (item) != NOT_FOUND;                            \
         (item) = index_skip(index, (index)->links.items[item].next, hash))

static inline uint32_t hash_of(uint64_t value)
{
    return value * 0x9e3779b97f4a7c15 >> 32;
}

/* How many of the sorted values are at most `value`. */
static inline size_t count_up_to(uint64_t value, const uint64_t *sorted, size_t count)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sorted[middle] > value)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* `edges` are the starts and ends of disjoint ranges, in order. */
static inline bool lies_within(uint64_t address, const uint64_t *edges, size_t count)
{
    return count_up_to(address, edges, count) % 2;
}
