#include "models/base.h"

#include <stdio.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("pinball: out of memory\n", stderr);
        _Exit(125);
    }
    return memory;
}

void *reallocate(void *old, size_t size)
{
    return checked(realloc(old, size));
}

void *allocate(size_t size)
{
    return checked(calloc(1, greater(size, 1)));
}

static void chain(struct index *index, uint32_t item)
{
    struct link *link = &index->links.items[item];
    uint32_t *bucket = &index->buckets[link->hash & (index->bucket_count - 1)];
    link->next = *bucket;
    *bucket = item;
}

void index_add(struct index *index, uint32_t hash)
{
    vector_push(index->links, (struct link){hash, NOT_FOUND});
    if (index->links.count <= index->bucket_count) {
        chain(index, index->links.count - 1);
        return;
    }
    index->bucket_count = greater(4 * index->bucket_count, 1024);
    size_t size = index->bucket_count * sizeof *index->buckets;
    index->buckets = memset(reallocate(index->buckets, size), 0xff, size);
    for (size_t item = 0; item < index->links.count; item++)
        chain(index, item);
}

void index_deinit(struct index *index)
{
    free(index->buckets);
    free(index->links.items);
}
