/*
 * The stages for caches and TLBs. The first level for fetches and that for data do not depend on
 * each other, so each gets a pass of its own. Their misses then go on in program order.
 */
#include "models/costs/state.h"

#define VECTOR_OF(type, count)                                                                     \
    type __attribute__((vector_size((count) * sizeof(type)), aligned(sizeof(type)), may_alias))

typedef VECTOR_OF(uint64_t, LANES) address_lanes;
typedef VECTOR_OF(uint32_t, LANES) detail_lanes;
typedef VECTOR_OF(uint32_t, GROUP) detail_group;

/* The two hot loops are compiled twice, since they need half the instructions with these. */
#define WITH_AVX2 static __attribute__((target("avx2,bmi2")))

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

/* The store of `add [m], 1` surely hits, and changes no order. */
static bool repeats_the_last(const struct fixed_accesses *fixed, size_t access)
{
    return fixed->word.items[access] == fixed->word.items[access - 1] &&
           fixed->displacement.items[access] == fixed->displacement.items[access - 1] &&
           fixed->size.items[access] == fixed->size.items[access - 1];
}

static void plan_access(struct meter *meter, const struct fixed_accesses *fixed, size_t access)
{
    vector_push(meter->planned.displacements, fixed->displacement.items[access]);
    vector_push(meter->planned.words, fixed->word.items[access]);
    vector_push(meter->planned.details, (union use){.reach = fixed->size.items[access] - 1,
                                                    .is_write = fixed->is_write.items[access],
                                                    .is_data = true,
                                                    .member = fixed->distance.items[access]});
}

struct memory_plan memory_plan(struct meter *meter, const struct code *code, size_t number)
{
    const struct piece *piece = &code->pieces.items[number];
    const struct piece_end *end = &code->ends.items[number];
    unsigned order = meter->settings.line_order;
    struct memory_plan plan = {
        .first_line = end->pc >> order << order,
        .first_access = meter->planned.words.count,
        .line_count = ((end->next_pc - 1) >> order) - (end->pc >> order) + 1,
        .retired = piece->retired,
        .needs_care = piece->is_irregular || piece->retired != piece->members ||
                      piece->access_count >= MOST_USES_OF_RUN,
    };
    size_t first_word = piece->access_count ? code->fixed.word.items[piece->first_access] : 1;
    bool is_simple = plan.line_count <= LANES && first_word <= INT8_MAX;
    for (size_t i = 0, access = piece->first_access; i < piece->access_count; i++, access++) {
        plan.needs_care |= code->fixed.size.items[access] - 1 >= 1U << order;
        if (i && repeats_the_last(&code->fixed, access))
            continue;
        is_simple &= code->fixed.word.items[access] == first_word + plan.access_count++;
        plan_access(meter, &code->fixed, access);
    }
    plan.first_word = is_simple && plan.access_count <= GROUP && !plan.needs_care ? first_word : 0;
    vector_reserve(meter->planned.displacements, meter->planned.words.count + GROUP);
    vector_reserve(meter->planned.details, meter->planned.words.count + GROUP);
    return plan;
}

static void gather_slowly(struct meter *meter, const struct memory_plan *plan, const uint64_t *note,
                          uint32_t place)
{
    struct uses *fetches = &meter->uses[false], *accesses = &meter->uses[true];
    for (size_t i = 0; i < plan->line_count; i++) {
        fetches->addresses[fetches->count + i] =
            plan->first_line + (i << meter->settings.line_order);
        fetches->details[fetches->count + i].word = place;
    }
    for (size_t i = 0, at = plan->first_access; i < plan->access_count; i++, at++) {
        accesses->addresses[accesses->count + i] =
            note[meter->planned.words.items[at]] + meter->planned.displacements.items[at];
        accesses->details[accesses->count + i].word = meter->planned.details.items[at].word + place;
    }
}

/* A line is listed for each run, even if the last ended in it; that changes nothing. */
INLINE void gather(struct meter *meter, struct chunk *chunk)
{
    const struct memory_plan *plans = meter->memory_plans.items;
    const uint64_t *words = chunk->words, *displacements = meter->planned.displacements.items;
    const union use *details = meter->planned.details.items;
    const struct run *run = chunk->runs, *end = run + chunk->count;
    const address_lanes lines = (address_lanes){0, 1, 2, 3} << meter->settings.line_order;
    struct uses *fetches = &meter->uses[false], *accesses = &meter->uses[true];
    int64_t *counts = meter->runs.items;
    size_t fetched = 0, accessed = 0;
    for (detail_group place = {0}; run < end; run++, place += (union use){.run = 1}.word) {
        size_t piece = run->piece;
        const struct memory_plan *plan = &plans[piece];
        const uint64_t *note = words + run->offset;
        size_t first = plan->first_access, first_word = plan->first_word;
        __builtin_prefetch(note + PREFETCHED_WORDS);
        if (__builtin_expect(first_word, true)) {
            *(address_lanes *)&fetches->addresses[fetched] = lines + plan->first_line;
            *(detail_group *)&fetches->details[fetched] = place;
            for (size_t i = 0; i < GROUP; i += LANES)
                *(address_lanes *)&accesses->addresses[accessed + i] =
                    *(const address_lanes *)&note[first_word + i] +
                    *(const address_lanes *)&displacements[first + i];
            *(detail_group *)&accesses->details[accessed] =
                *(const detail_group *)&details[first] + place;
        } else if (!plan->needs_care &&
                   greater(fetched, accessed) < CHUNK_USES - GROUP * CHUNK_RUNS) {
            fetches->count = fetched;
            accesses->count = accessed;
            gather_slowly(meter, plan, note, place[0]);
        } else {
            break;
        }
        fetched += plan->line_count;
        accessed += plan->access_count;
        counts[piece]++;
    }
    chunk->count = run - chunk->runs;
    fetches->count = fetched;
    accesses->count = accessed;
}

WITH_AVX2 void gather_with_avx2(struct meter *meter, struct chunk *chunk)
{
    gather(meter, chunk);
}

/* Counts the instructions and fetches, as far as the first run that may hold a sample. */
static void cut_at_sample(struct meter *meter, struct chunk *chunk)
{
    int64_t instructions = meter->instructions.left, fetches = meter->fetches.left;
    uint64_t line = meter->fetched_line;
    size_t count = 0;
    for (; count < chunk->count; count++) {
        const struct memory_plan *plan = &meter->memory_plans.items[chunk->runs[count].piece];
        if (instructions < plan->retired || fetches < plan->line_count || plan->needs_care)
            break;
        instructions -= plan->retired;
        fetches -= plan->line_count - (plan->first_line == line);
        line = plan->first_line + ((plan->line_count - 1ULL) << meter->settings.line_order);
    }
    chunk->count = count;
    meter->instructions.left = instructions;
    meter->fetches.left = fetches;
}

static void gather_somehow(struct meter *meter, struct chunk *chunk)
{
    if (has_avx2())
        gather_with_avx2(meter, chunk);
    else
        gather(meter, chunk);
}

void memory_gather(struct meter *meter, struct chunk *chunk)
{
    if (meter->settings.parts & (PART_SAMPLES | PART_FETCH_SAMPLES)) {
        int64_t instructions = meter->instructions.left, fetches = meter->fetches.left;
        cut_at_sample(meter, chunk);
        size_t counted = chunk->count;
        gather_somehow(meter, chunk);
        if (chunk->count < counted) { /* the lists were full */
            meter->instructions.left = instructions;
            meter->fetches.left = fetches;
            cut_at_sample(meter, chunk);
        }
    } else {
        gather_somehow(meter, chunk);
    }
    if (chunk->count)
        meter->fetched_line = meter->uses[false].addresses[meter->uses[false].count - 1];
}

struct miss {
    uint64_t key; /* of its first line or page */
    union use use;
    uint8_t lacking; /* a bit for that, and one for the next */
};

static __attribute__((noinline)) struct miss
look_in_first(struct hierarchy *hierarchy, uint64_t address, union use use, uint64_t now)
{
    struct cache *cache = &hierarchy->first[use.is_data];
    uint64_t first = address >> hierarchy->order, last = (address + use.reach) >> hierarchy->order;
    uint8_t lacking = !cache_use(cache, first, now);
    if (last != first)
        lacking |= !cache_use(cache, last, now + 1) << 1;
    return (struct miss){first, use, lacking};
}

/* Returns the end of the misses. */
INLINE struct miss *pass(struct meter *meter, struct hierarchy *hierarchy, bool is_data,
                         struct miss *misses)
{
    const struct uses *uses = &meter->uses[is_data];
    const uint16_t *shortcuts = hierarchy->first[is_data].shortcuts;
    struct way *ways = hierarchy->first[is_data].ways;
    size_t count = uses->count;
    uint64_t order = hierarchy->order, now = meter->now;
    /* One that spans two lines or pages gets a tag that no entry has. */
    uint64_t tags[COUNT_OF(uses->addresses)];
    for (size_t i = 0; i < count; i += LANES) {
        address_lanes first = *(const address_lanes *)&uses->addresses[i];
        detail_lanes reach =
            *(const detail_lanes *)&uses->details[i] & (union use){.reach = -1}.word;
        address_lanes spans =
            (first ^ (first + __builtin_convertvector(reach, address_lanes))) >> order;
        *(address_lanes *)&tags[i] = ((first >> order) + 1) | -spans;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++, now += 2) {
        struct way *way = &ways[shortcuts[tags[i] % SHORTCUTS]];
        if (__builtin_expect(way->tag == tags[i], true)) {
            way->time = now;
            continue;
        }
        *misses = look_in_first(hierarchy, uses->addresses[i], uses->details[i], now);
        misses += misses->lacking != 0;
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
    struct miss miss = look_in_first(hierarchy, address, use, meter->now);
    meter->now += 2;
    return go_on(meter, hierarchy, miss, instruction);
}

static const struct piece *piece_of(const struct chunk *chunk, union use use)
{
    return &chunk->code->pieces.items[chunk->runs[use.run].piece];
}

/* A fetch is for the first instruction that reaches into its line or page. */
static void find_fetcher(const struct chunk *chunk, struct miss *miss, unsigned order)
{
    const struct piece *piece = piece_of(chunk, miss->use);
    const struct member *members = piece_members(chunk->code, piece);
    size_t at = 0;
    while (at + 1 < piece->members &&
           (members[at].pc + members[at].length - 1) >> order < miss->key)
        at++;
    miss->use.member = at;
}

void memory_simulate(struct meter *meter, const struct chunk *chunk, struct hierarchy *hierarchy)
{
    struct miss fetches[COUNT_OF(meter->uses->details)], accesses[COUNT_OF(fetches)];
    struct miss *fetch_end = pass_somehow(meter, hierarchy, false, fetches);
    struct miss *access_end = pass_somehow(meter, hierarchy, true, accesses);
    for (struct miss *miss = fetches; miss < fetch_end; miss++)
        find_fetcher(chunk, miss, hierarchy->order);
    fetch_end->use.word = access_end->use.word = UINT32_MAX;
    for (struct miss *fetch = fetches, *access = accesses;
         fetch < fetch_end || access < access_end;) {
        struct miss miss = fetch->use.word < access->use.word ? *fetch++ : *access++;
        const struct member *members = piece_members(chunk->code, piece_of(chunk, miss.use));
        go_on(meter, hierarchy, miss, members[miss.use.member].instruction);
    }
}
