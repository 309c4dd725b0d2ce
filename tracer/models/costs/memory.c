/*
 * The stages for caches and TLBs. The first level for fetches and that for data do not depend on
 * each other, so each gets a pass of its own. Their misses then go on in program order.
 */
#include "models/costs/state.h"

struct miss {
    uint64_t key; /* of its first line or page */
    union use use;
    uint16_t place;  /* in the list of uses */
    uint8_t lacking; /* a bit for that key, and one for the next */
};

static const uint64_t address_mask = (1ULL << REACH_SHIFT) - 1;

/* Takes two ticks of time. Returns which of the keys were lacking. */
static uint8_t look_in_first(struct cache *cache, uint64_t first, uint64_t last, uint64_t now)
{
    uint8_t lacking = !cache_use(cache, first, now);
    return last == first ? lacking : lacking | !cache_use(cache, last, now + 1) << 1;
}

/* Returns the end of the misses. */
static __attribute__((noinline)) struct miss *look_up_listed(struct hierarchy *hierarchy,
                                                             const struct uses *uses, bool is_data,
                                                             size_t place, uint64_t now,
                                                             struct miss *misses)
{
    uint64_t address = uses->addresses[place] & address_mask;
    uint64_t first = address >> hierarchy->order;
    uint64_t last = (address + (uses->addresses[place] >> REACH_SHIFT)) >> hierarchy->order;
    uint8_t lacking = look_in_first(&hierarchy->first[is_data], first, last, now);
    *misses = (struct miss){.key = first, .place = place, .lacking = lacking};
    /* The second level will be asked soon. */
    size_t set = cache_set(hierarchy->outer, first);
    __builtin_prefetch(hierarchy->outer->tags + set);
    __builtin_prefetch(hierarchy->outer->times + set);
    return misses + (lacking != 0);
}

/* As `cache_tag`, but with the high part from the key of the last byte. */
INLINE void store_tags(uint64_t *tags, const uint64_t *listed, const address_lanes *order)
{
    address_lanes first = *(const address_lanes *)listed;
    address_lanes last = ((first + (first >> REACH_SHIFT)) & address_mask) >> *order;
    *(address_lanes *)tags = ~last << SHORTCUT_ORDER | (first >> *order) % SHORTCUTS;
}

/* Returns the end of the misses. */
INLINE struct miss *pass(struct meter *meter, struct hierarchy *hierarchy, bool is_data,
                         struct miss *misses)
{
    const struct uses *uses = &meter->uses[is_data];
    const struct cache cache = hierarchy->first[is_data];
    const address_lanes order = (address_lanes){0} + hierarchy->order;
    size_t count = uses->count;
    uint64_t *tags = meter->tags, now = meter->now;
    for (size_t i = 0; i < count; i += GROUP) {
        store_tags(tags + i, uses->addresses + i, &order);
        store_tags(tags + i + LANES, uses->addresses + i + LANES, &order);
    }
    /* No entry has this tag, so it ends the inner loop. */
    tags[count] = 1;
    for (const uint64_t *tag = tags;; tag++, now += 2) {
#pragma GCC unroll 8
        for (; cache.tags[cache.shortcuts[(uint16_t)*tag]] == *tag; tag++, now++)
            cache.times[cache.shortcuts[(uint16_t)*tag]] = now;
        if (tag == tags + count)
            break;
        misses = look_up_listed(hierarchy, uses, is_data, tag - tags, now, misses);
    }
    meter->now = now;
    return misses;
}

WITH_AVX2 struct miss *pass_with_avx2(struct meter *meter, struct hierarchy *hierarchy,
                                      bool is_data, struct miss *misses)
{
    return pass(meter, hierarchy, is_data, misses);
}

static struct miss *pass_somehow(struct meter *meter, struct hierarchy *hierarchy, bool is_data,
                                 struct miss *misses)
{
    return has_avx2() ? pass_with_avx2(meter, hierarchy, is_data, misses)
                      : pass(meter, hierarchy, is_data, misses);
}

/* Returns the level that has it. One that spans two lines or pages misses once at most in each. */
static uint8_t go_on(struct meter *meter, struct hierarchy *hierarchy, struct miss miss,
                     uint32_t instruction)
{
    unsigned deepest = 1;
    for (uint64_t key = miss.key, lacking = miss.lacking; lacking; key++, lacking >>= 1) {
        unsigned level = 2;
        while (lacking & 1 && level <= hierarchy->levels &&
               !cache_search(&hierarchy->outer[level - 2], key, meter->now++))
            level++;
        deepest = greater(deepest, level);
    }
    enum tally first = hierarchy->tallies[miss.use.is_data + miss.use.is_write];
    for (unsigned level = 1; level < deepest; level++)
        ledger_tally(meter, miss.use.run, instruction, first + level - 1, 1);
    return deepest;
}

uint8_t memory_use(struct meter *meter, struct hierarchy *hierarchy, uint32_t instruction,
                   uint64_t address, union use use)
{
    uint64_t first = address >> hierarchy->order, last = (address + use.reach) >> hierarchy->order;
    uint8_t lacking = look_in_first(&hierarchy->first[use.is_data], first, last, meter->now);
    meter->now += 2;
    return go_on(meter, hierarchy, (struct miss){.key = first, .use = use, .lacking = lacking},
                 instruction);
}

/* The last run whose uses start at or before this place. */
static size_t run_at(const struct meter *meter, size_t count, bool is_data, size_t place)
{
    const uint64_t *use = meter->uses[is_data].addresses + place;
    size_t run = 0;
    for (; count > 1; count -= count / 2)
        run += meter->listed[run + count / 2].first_use[is_data] <= use ? count / 2 : 0;
    return run;
}

static const struct piece *piece_of(const struct meter *meter, const struct chunk *chunk,
                                    size_t run)
{
    return &chunk->code->pieces.items[meter->listed[run].plan - meter->memory_plans.items];
}

/* A fetch is for the first instruction that reaches into its line or page. */
static union use fetch_of(const struct meter *meter, const struct chunk *chunk,
                          const struct miss *miss, unsigned order)
{
    size_t run = run_at(meter, chunk->count, false, miss->place), at = 0;
    const struct piece *piece = piece_of(meter, chunk, run);
    const struct member *members = piece_members(chunk->code, piece);
    while (at + 1 < piece->members &&
           (members[at].pc + members[at].length - 1) >> order < miss->key)
        at++;
    return (union use){.run = run, .member = at};
}

static union use access_of(const struct meter *meter, const struct chunk *chunk,
                           const struct miss *miss)
{
    size_t run = run_at(meter, chunk->count, true, miss->place);
    const struct listed_run *listed = &meter->listed[run];
    size_t within = meter->uses[true].addresses + miss->place - listed->first_use[true];
    union use use = meter->planned.details.items[listed->plan->first_access + within];
    use.run = run;
    return use;
}

void memory_simulate(struct meter *meter, const struct chunk *chunk, struct hierarchy *hierarchy)
{
    struct miss fetches[COUNT_OF(meter->uses->addresses)], accesses[COUNT_OF(fetches)];
    struct miss *fetch_end = pass_somehow(meter, hierarchy, false, fetches);
    struct miss *access_end = pass_somehow(meter, hierarchy, true, accesses);
    for (struct miss *miss = fetches; miss < fetch_end; miss++)
        miss->use = fetch_of(meter, chunk, miss, hierarchy->order);
    for (struct miss *miss = accesses; miss < access_end; miss++)
        miss->use = access_of(meter, chunk, miss);
    for (struct miss *fetch = fetches, *access = accesses;
         fetch < fetch_end || access < access_end;) {
        bool is_fetch =
            access == access_end || (fetch < fetch_end && fetch->use.word < access->use.word);
        struct miss miss = is_fetch ? *fetch++ : *access++;
        const struct piece *piece = piece_of(meter, chunk, miss.use.run);
        go_on(meter, hierarchy, miss,
              piece_members(chunk->code, piece)[miss.use.member].instruction);
    }
}
