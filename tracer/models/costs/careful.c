/* The model, an instruction at a time: for misses, odd accesses and samples. */
#include "models/costs/state.h"
#include "models/shapes.h"

static uint8_t cache_level(struct meter *meter, enum side side, uint64_t line)
{
    uint64_t now = ++meter->now;
    if (cache_use(side == SIDE_FETCH ? &meter->l1i : &meter->l1d, line, now))
        return 1;
    return cache_search(&meter->l2, line, now) ? 2 : cache_search(&meter->l3, line, now) ? 3 : 4;
}

static uint8_t tlb_level(struct meter *meter, enum side side, uint64_t page)
{
    uint64_t now = ++meter->now;
    if (cache_use(side == SIDE_FETCH ? &meter->itlb : &meter->dtlb, page, now))
        return 1;
    return cache_search(&meter->stlb, page, now) ? 2 : 3;
}

/* One that spans two lines or pages misses once at most. */
INLINE uint8_t deepest(struct meter *meter, enum side side, uint64_t first, uint64_t last,
                       uint8_t (*level_of)(struct meter *, enum side, uint64_t))
{
    uint8_t level = level_of(meter, side, first);
    if (last == first)
        return level;
    uint8_t second = level_of(meter, side, last);
    return greater(level, second);
}

struct depth careful_access(struct meter *meter, uint32_t instruction, enum side side,
                            uint64_t first, uint64_t last)
{
    unsigned line = meter->settings.line_order, page = meter->settings.page_order;
    struct depth depth = {deepest(meter, side, first >> line, last >> line, cache_level), 0};
    for (unsigned i = 1; i < depth.cache; i++)
        ledger_tally(meter, instruction, TALLY_CACHE_MISSES + side * CACHE_LEVELS + i - 1, 1);
    if (!(meter->settings.parts & PART_TLBS))
        return depth;
    depth.tlb = deepest(meter, side, first >> page, last >> page, tlb_level);
    for (unsigned i = 1; i < depth.tlb; i++)
        ledger_tally(meter, instruction,
                     TALLY_TLB_MISSES + (side != SIDE_FETCH) * TLB_LEVELS + i - 1, 1);
    return depth;
}

/* SplitMix64. */
static uint64_t draw(struct sampler *sampler, uint64_t bound)
{
    uint64_t value = sampler->random += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return (value ^ value >> 31) % bound;
}

void sampler_init(struct sampler *sampler, const struct meter_settings *settings, enum part part)
{
    sampler->random = settings->seed + part;
    sampler->left = settings->parts & part ? (int64_t)draw(sampler, settings->period) : INT64_MAX;
}

/* Counts one, and returns whether it is tagged. */
static bool is_tagged(struct sampler *sampler, uint64_t period)
{
    if (sampler->left-- > 0)
        return false;
    sampler->left = (int64_t)(period - period / 2 + draw(sampler, period / 2 * 2 + 1) - 1);
    return true;
}

static struct sample sample_of(const struct member *member, int64_t position)
{
    return (struct sample){
        .position = position, .pc = member->pc, .instruction = member->instruction};
}

static void fetch(struct meter *meter, const struct member *member, int64_t position, uint64_t line)
{
    uint64_t address = line << meter->settings.line_order;
    int64_t before = meter->waited;
    struct depth depth = careful_access(meter, member->instruction, SIDE_FETCH, address, address);
    meter->fetched_line = line;
    if (!is_tagged(&meter->fetches, meter->settings.period))
        return;
    struct sample sample = sample_of(member, position);
    sample.address = address;
    sample.cache_level = depth.cache;
    sample.tlb_level = depth.tlb;
    sample.latency = meter->waited - before;
    vector_push(meter->fetches.samples, sample);
}

static void access_once(struct meter *meter, uint32_t instruction, enum side side, uint64_t first,
                        uint64_t last, struct sample *sample)
{
    struct depth depth = careful_access(meter, instruction, side, first, last);
    if (!sample)
        return;
    sample->is_load |= side == SIDE_READ;
    sample->is_store |= side == SIDE_WRITE;
    if ((depth.cache << 8 | depth.tlb) <= (sample->cache_level << 8 | sample->tlb_level))
        return;
    sample->address = first;
    sample->size = last - first + 1;
    sample->cache_level = depth.cache;
    sample->tlb_level = depth.tlb;
}

/* What is longer than a line is an access for each line. Returns their number. */
static int64_t access_extent(struct meter *meter, uint32_t instruction, enum side side,
                             struct extent extent, struct sample *sample)
{
    uint64_t line_size = 1ULL << meter->settings.line_order;
    int64_t count = 0;
    for (uint64_t at = extent.address, left = extent.size, size; left; at += size, left -= size) {
        size = extent.size <= line_size ? left : lesser(left, line_size - at % line_size);
        access_once(meter, instruction, side, at, at + size - 1, sample);
        count++;
    }
    return count;
}

static void access_by_forms(struct meter *meter, const struct code *code,
                            const struct member *member, const uint64_t *note, bool retires,
                            struct sample *sample)
{
    size_t count;
    const struct access_form *forms = accesses_of(code, member, &count);
    for (size_t i = 0; i < count; i++) {
        struct extent extents[MAX_EXTENTS];
        enum side side = forms[i].is_write ? SIDE_WRITE : SIDE_READ;
        int64_t excess = -retires;
        for (size_t j = 0, found = shapes_evaluate(code, member, &forms[i], note, extents);
             j < found; j++)
            excess += access_extent(meter, member->instruction, side, extents[j], sample);
        if (excess)
            ledger_tally(meter, member->instruction, forms[i].is_write ? TALLY_WRITES : TALLY_READS,
                         excess);
    }
}

void careful_run(struct meter *meter, const struct code *code, const struct run *run,
                 const uint64_t *note)
{
    const struct piece *piece = &code->pieces.items[run->piece];
    const struct plan *plan = &meter->plans.items[run->piece];
    const struct planned_access *access = meter->accesses.items + plan->first_access;
    const struct planned_access *end = access + plan->access_count;
    unsigned order = meter->settings.line_order;
    for (size_t i = 0; i < piece->members; i++) {
        const struct member *member = &piece_members(code, piece)[i];
        int64_t position = run->position + (int64_t)i;
        uint64_t first_line = member->pc >> order,
                 last_line = (member->pc + member->length - 1) >> order;
        if (first_line != meter->fetched_line)
            fetch(meter, member, position, first_line);
        if (last_line != first_line)
            fetch(meter, member, position, last_line);

        struct sample *sample = NULL;
        if (i < piece->retired && is_tagged(&meter->instructions, meter->settings.period)) {
            vector_push(meter->instructions.samples, sample_of(member, position));
            sample = &meter->instructions.samples.items[meter->instructions.samples.count - 1];
        }
        int64_t before = meter->waited;
        if (plan->needs_care)
            access_by_forms(meter, code, member, note, i < piece->retired, sample);
        for (; access < end && access->instruction == member->instruction; access++) {
            uint64_t address = note[access->word] + access->displacement;
            access_once(meter, member->instruction, access->side, address, address + access->reach,
                        sample);
        }
        if (sample)
            sample->latency = 1 + meter->waited - before;
    }
}

void careful_sample_branch(struct meter *meter, const struct run *run, const struct piece *piece,
                           struct branch branch, bool was_foreseen)
{
    size_t count = meter->instructions.samples.count;
    struct sample *sample = count ? &meter->instructions.samples.items[count - 1] : NULL;
    if (!sample || sample->position != run->position + piece->retired - 1)
        return;
    sample->is_branch = true;
    sample->kind = branch.kind;
    sample->taken = branch.taken;
    sample->target = branch.target;
    sample->mispredicted = !was_foreseen;
    sample->latency += was_foreseen ? 0 : (int64_t)meter->settings.delays[TALLY_WRONG_DIRECTIONS];
}

size_t meter_take_samples(struct meter *meter, bool of_fetches, const struct sample **samples)
{
    struct sampler *sampler = of_fetches ? &meter->fetches : &meter->instructions;
    size_t count = sampler->samples.count;
    *samples = sampler->samples.items;
    sampler->samples.count = 0;
    return count;
}
