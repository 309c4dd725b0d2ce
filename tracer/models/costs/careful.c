/* A run that has odd accesses or holds a sample goes an instruction at a time. */
#include "models/costs/state.h"
#include "models/shapes.h"

/* How far a use had to go. */
struct depth {
    uint8_t cache, tlb;
};

static struct depth use_once(struct meter *meter, uint32_t instruction, uint64_t address,
                             union use use)
{
    struct depth depth = {0};
    if (meter->settings.parts & PART_CACHES)
        depth.cache = memory_use(meter, &meter->caches, instruction, address, use);
    if (meter->settings.parts & PART_TLBS)
        depth.tlb = memory_use(meter, &meter->tlbs, instruction, address, use);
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

static void fetch(struct meter *meter, const struct member *member, int64_t position,
                  uint64_t address)
{
    int64_t before = meter->waited;
    struct depth depth = use_once(meter, member->instruction, address, (union use){0});
    meter->fetched_line = address;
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
    union use use = {.reach = last - first, .is_write = side == SIDE_WRITE, .is_data = true};
    struct depth depth = use_once(meter, instruction, first, use);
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
                             uint64_t address, uint64_t length, struct sample *sample)
{
    uint64_t line_size = 1ULL << meter->settings.line_order;
    int64_t count = 0;
    for (uint64_t at = address, left = length, size; left; at += size, left -= size) {
        size = length <= line_size ? left : lesser(left, line_size - at % line_size);
        access_once(meter, instruction, side, at, at + size - 1, sample);
        count++;
    }
    return count;
}

/* After a sweep of this many bytes, each level holds only what the sweep has brought. */
static uint64_t capacity_of(const struct hierarchy *hierarchy)
{
    uint64_t entries = hierarchy->first[true].set_count * hierarchy->first[true].way_count;
    for (size_t i = 0; i < COUNT_OF(hierarchy->outer); i++)
        entries += hierarchy->outer[i].set_count * hierarchy->outer[i].way_count;
    return entries << hierarchy->order;
}

static void miss_everywhere(struct meter *meter, const struct hierarchy *hierarchy,
                            uint32_t instruction, enum side side, uint64_t length)
{
    for (unsigned level = 0; level < hierarchy->levels; level++)
        ledger_tally(meter, 0, instruction, hierarchy->tallies[side] + level,
                     (int64_t)(length >> hierarchy->order));
}

/*
 * The middle of a long sweep misses at every level and leaves no trace, so it is only counted. The
 * result is the same, and the time no longer grows with the length.
 */
static int64_t access_range(struct meter *meter, uint32_t instruction, enum side side,
                            uint64_t address, uint64_t length, struct sample *sample)
{
    uint64_t unit = 1ULL << greater(meter->settings.page_order, meter->settings.line_order);
    uint64_t margin = greater(capacity_of(&meter->caches), capacity_of(&meter->tlbs)) + 3 * unit;
    if (length <= 2 * margin)
        return access_extent(meter, instruction, side, address, length, sample);
    uint64_t head = margin - (address + margin) % unit;
    uint64_t middle = (length - head - margin) & -unit;
    int64_t count = access_extent(meter, instruction, side, address, head, sample);
    miss_everywhere(meter, &meter->caches, instruction, side, middle);
    miss_everywhere(meter, &meter->tlbs, instruction, side, middle);
    return count + (int64_t)(middle >> meter->settings.line_order) +
           access_extent(meter, instruction, side, address + head + middle, length - head - middle,
                         sample);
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
        size_t found = shapes_evaluate(code, member, &forms[i], note, extents);
        uint64_t range = 0; /* whose extents are adjacent */
        for (size_t j = 0; j < found; j++) {
            if (forms[i].shape == SHAPE_RANGE)
                range += extents[j].size;
            else
                excess += access_extent(meter, member->instruction, side, extents[j].address,
                                        extents[j].size, sample);
        }
        if (range)
            excess +=
                access_range(meter, member->instruction, side, extents[0].address, range, sample);
        if (excess)
            ledger_tally(meter, 0, member->instruction,
                         forms[i].is_write ? TALLY_WRITES : TALLY_READS, excess);
    }
}

void careful_use_memory(struct meter *meter, const struct chunk *chunk)
{
    const struct code *code = chunk->code;
    const struct piece *piece = &code->pieces.items[chunk->runs->piece];
    uint64_t line_mask = -(1ULL << meter->settings.line_order);
    for (size_t i = 0; i < piece->members; i++) {
        const struct member *member = &piece_members(code, piece)[i];
        int64_t position = chunk->runs->position + (int64_t)i;
        uint64_t first_line = member->pc & line_mask;
        uint64_t last_line = (member->pc + member->length - 1) & line_mask;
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
        access_by_forms(meter, code, member, chunk->words + chunk->runs->offset, i < piece->retired,
                        sample);
        if (sample)
            sample->latency = 1 + meter->waited - before;
    }
}

void careful_sample_branch(struct meter *meter, const struct chunk *chunk, bool was_foreseen)
{
    const struct run *run = chunk->runs;
    const struct piece *piece = &chunk->code->pieces.items[run->piece];
    size_t count = meter->instructions.samples.count;
    struct sample *sample = count ? &meter->instructions.samples.items[count - 1] : NULL;
    if (!sample || sample->position != run->position + piece->retired - 1 ||
        !ends_with_branch(piece))
        return;
    struct branch branch =
        branch_of(piece, &chunk->code->ends.items[run->piece], chunk->words + run->offset);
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
