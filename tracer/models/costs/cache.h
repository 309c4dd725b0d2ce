/*
 * A set-associative cache or TLB that replaces the least recently used entry.
 *
 * Each entry has the time of its last use, so a hit reorders nothing. The first level also has
 * *shortcuts* from a key to that time, which make a hit one comparison and one store.
 */
#pragma once

#include "models/base.h"

enum { SHORTCUTS = 1 << 11 };

struct geometry {
    uint64_t entries, ways;
};

struct cache {
    struct way {
        uint64_t tag; /* the complement of the key, so that 0 is none */
        uint64_t time;
    } *ways;
    size_t set_count, way_count;
    struct shortcut {
        uint64_t key;
        uint64_t *time;
    } *shortcuts;
};

void cache_init(struct cache *cache, struct geometry geometry, bool has_shortcuts);
void cache_deinit(struct cache *cache);

/* Returns whether it was there. `now` must be later than ever before. */
bool cache_search(struct cache *cache, uint64_t key, uint64_t now);

static inline bool cache_use(struct cache *cache, uint64_t key, uint64_t now)
{
    const struct shortcut *shortcut = &cache->shortcuts[key % SHORTCUTS];
    if (shortcut->key != key)
        return cache_search(cache, key, now);
    *shortcut->time = now;
    return true;
}
