#include "runtime/store.h"

#include "runtime/switch.h"

enum {
    RESERVE = 64 << 10, /* more than any one translation needs of any table */
    EXIT_CODE_SIZE = 15,
    TRACE_ORDER = 19,
    FILTER_BITS = 32 - TRACE_ORDER,
};

struct emitter hot, cold;
bool store_has_unaligned_loads;
const uint8_t *store_after_unspill;
size_t store_generation;

static uint8_t hot_area[62 << 20] __attribute__((aligned(PAGE_BYTES)));
static uint8_t cold_area[48 << 20] __attribute__((aligned(PAGE_BYTES)));
static struct trace traces[1 << TRACE_ORDER];
static struct site sites[1 << 21];
static size_t trace_count, site_count;

/* Chains of traces by address. Most searches fail, and the filter spares them the walk. */
static struct bucket {
    uint32_t head : TRACE_ORDER, filter : FILTER_BITS;
} buckets[1 << 18] __attribute__((section(".bss.lookup")));
/* Chains of the retirable ones by page. */
static uint32_t page_buckets[1 << 12];

void store_flush(void)
{
    if (hot.at) {
        memset(buckets, 0, sizeof buckets);
        memset(page_buckets, 0, sizeof page_buckets);
    }
    hot.at = hot_area;
    cold.at = cold_area;
    trace_count = site_count = 0;
    store_generation++;
    store_after_unspill = NULL;
    store_has_unaligned_loads = false;
    for (size_t i = 0; i < BRANCH_TABLE_SIZE; i++) {
        indirect_table[i] = low_address(indirect_miss);
        return_table[i] = low_address(return_miss);
    }
}

void store_offer_huge_areas(void (*advise)(uintptr_t start, size_t size))
{
    enum { SMALL_PROGRAM = 512 << 10 };
    const struct {
        const void *start;
        size_t size;
    } areas[] = {{hot_area, sizeof hot_area},
                 {cold_area, sizeof cold_area},
                 {traces, sizeof traces},
                 {sites, sizeof sites}};
    advise((uintptr_t)lookup_start, (uintptr_t)lookup_end - (uintptr_t)lookup_start);
    for (size_t i = 0; i < COUNT_OF(areas); i++)
        advise(page_up((uintptr_t)areas[i].start + SMALL_PROGRAM),
               page_down(areas[i].size - SMALL_PROGRAM - PAGE_BYTES));
}

bool store_has_room(void)
{
    return hot.at + RESERVE < hot_area + sizeof hot_area &&
           cold.at + RESERVE < cold_area + sizeof cold_area &&
           trace_count + RESERVE / sizeof *traces < COUNT_OF(traces) &&
           site_count + RESERVE / sizeof *sites < COUNT_OF(sites);
}

void store_age(uint64_t instructions_run)
{
    enum { INSTRUCTIONS_PER_BYTE = 1000, FIRST_WAIT = 1 << 27 };
    static uint64_t age, flushed_at;
    age += instructions_run;
    uint64_t wait =
        greater(greater(FIRST_WAIT, flushed_at), (hot.at - hot_area) * INSTRUCTIONS_PER_BYTE);
    if (age - flushed_at >= wait) {
        flushed_at = age;
        store_flush();
    }
}

/* Nearby code gets nearby buckets, which are then in the processor's cache. */
static struct bucket *bucket_of(uint64_t pc)
{
    return &buckets[((pc >> 2) + (pc >> 20) * 40503) % COUNT_OF(buckets)];
}

static unsigned filter_bit(uint64_t pc)
{
    return 1U << ((uint32_t)(pc * 0x9e3779b97f4a7c15 >> 32) * (uint64_t)FILTER_BITS >> 32);
}

static struct trace *head_of(const struct bucket *bucket)
{
    return bucket->filter ? &traces[bucket->head] : NULL;
}

struct trace *store_find(uint64_t pc, enum entry entry)
{
    const struct bucket *bucket = bucket_of(pc);
    struct trace *trace = bucket->filter & filter_bit(pc) ? head_of(bucket) : NULL;
    while (trace && (trace->pc != pc || trace->entry != entry))
        trace = from_low_address(trace->next);
    return trace;
}

/* Only traces that are not retired are in the chain of their page. */
static void add_to_page(struct trace *trace)
{
    uint32_t *bucket = &page_buckets[trace->pc / PAGE_BYTES % COUNT_OF(page_buckets)];
    trace->next_in_page = *bucket;
    *bucket = low_address(trace);
}

struct trace *store_begin(uint64_t pc, enum entry entry, int potential, bool retirable)
{
    struct trace *trace = store_find(pc, entry);
    if (trace) {
        emit_jump(&(struct emitter){from_low_address(trace->first_code)}, hot.at);
    } else {
        struct bucket *bucket = bucket_of(pc);
        trace = &traces[trace_count++];
        *trace = (struct trace){.pc = pc,
                                .first_code = low_address(hot.at),
                                .next = low_address(head_of(bucket)),
                                .potential = potential,
                                .entry = entry};
        *bucket = (struct bucket){trace - traces, bucket->filter | filter_bit(pc)};
    }
    trace->code = low_address(hot.at);
    trace->retired = false;
    store_after_unspill = NULL;
    if (retirable)
        add_to_page(trace);
    return trace;
}

/* Other traces may still jump to this one, so its head now leaves the cache. */
static void retire_unchained(struct trace *trace)
{
    uint8_t *first = from_low_address(trace->first_code);
    trace->retired = true;
    emit_jump(&(struct emitter){from_low_address(trace->code)}, first);
    emit_jump(&(struct emitter){first}, cold.at);
    store_add_exit((struct exit){.pc = trace->pc, .count = trace->potential});
}

static void retire_in_bucket(uint32_t *link, uint64_t start, uint64_t end, struct trace *only)
{
    while (*link) {
        struct trace *trace = from_low_address(*link);
        if (only ? trace != only : trace->pc < start || trace->pc >= end) {
            link = &trace->next_in_page;
            continue;
        }
        if (!store_has_room()) {
            store_flush();
            return;
        }
        *link = trace->next_in_page;
        retire_unchained(trace);
        if (only)
            return;
    }
}

void store_retire(struct trace *trace)
{
    retire_in_bucket(&page_buckets[trace->pc / PAGE_BYTES % COUNT_OF(page_buckets)], 0, 0, trace);
}

void store_retire_range(uint64_t start, uint64_t end)
{
    /* A retirable trace lies in one page, but for a first instruction that crosses into the next.
     */
    start = start > X86_MAX_LENGTH ? start - X86_MAX_LENGTH : 0;
    uint64_t first = start / PAGE_BYTES;
    uint64_t pages = lesser(page_up(end) / PAGE_BYTES - first, COUNT_OF(page_buckets));
    for (uint64_t page = first; page < first + pages; page++)
        retire_in_bucket(&page_buckets[page % COUNT_OF(page_buckets)], start, end, NULL);
}

struct exit *store_add_exit(struct exit exit)
{
    uintptr_t place = (uintptr_t)cold.at + EXIT_CODE_SIZE;
    struct exit *copy = (struct exit *)((place + 7) & ~(uintptr_t)7);
    emit_store_constant(&cold, WIDTH_32, at_absolute(&exit_slot), low_address(copy));
    emit_jump(&cold, cache_leave);
    *copy = exit;
    cold.at = (uint8_t *)(copy + 1);
    return copy;
}

void store_add_site(struct site site)
{
    sites[site_count++] = site;
}

bool store_locate(uint64_t code, struct site *out)
{
    size_t low = 0, high = site_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (sites[middle].code > code)
            high = middle;
        else
            low = middle + 1;
    }
    if (low == 0 || code >= (uintptr_t)hot.at)
        return false;
    *out = sites[low - 1];
    while (out->verbatim && out->code < code) {
        struct x86_instruction instruction;
        if (!x86_decode(from_low_address(out->code), X86_MAX_LENGTH, &instruction))
            return false;
        out->code += instruction.length;
        out->pc += instruction.length;
        out->count++;
    }
    return out->code == code;
}
