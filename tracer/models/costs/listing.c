/* The stage that lists the lines that runs fetch, and the addresses that they access. */
#include "models/costs/state.h"

/* The store of `add [m], 1` surely hits, and changes no order. */
static bool repeats_the_last(const struct fixed_accesses *fixed, size_t access)
{
    return fixed->word.items[access] == fixed->word.items[access - 1] &&
           fixed->displacement.items[access] == fixed->displacement.items[access - 1] &&
           fixed->size.items[access] == fixed->size.items[access - 1];
}

static void plan_access(struct meter *meter, const struct fixed_accesses *fixed, size_t access)
{
    uint64_t reach = fixed->size.items[access] - 1;
    vector_push(meter->planned.displacements,
                fixed->displacement.items[access] + (reach << REACH_SHIFT));
    vector_push(meter->planned.words, fixed->word.items[access]);
    vector_push(meter->planned.details, (union use){.reach = reach,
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
        .needs_care = piece->is_irregular || piece->retired != piece->members ||
                      piece->access_count >= MOST_USES_OF_RUN,
    };
    size_t first_word = piece->access_count ? code->fixed.word.items[piece->first_access] : 1;
    bool is_simple = plan.line_count <= LANES;
    for (size_t i = 0, access = piece->first_access; i < piece->access_count; i++, access++) {
        plan.needs_care |=
            code->fixed.size.items[access] - 1 >= lesser(1U << order, LONGEST_LISTED);
        if (i && repeats_the_last(&code->fixed, access))
            continue;
        is_simple &= code->fixed.word.items[access] == first_word + plan.access_count++;
        plan_access(meter, &code->fixed, access);
    }
    plan.first_word = is_simple && plan.access_count <= GROUP && !plan.needs_care ? first_word : 0;
    for (size_t i = 0; i < lesser(plan.access_count, GROUP); i++)
        plan.displacements[i] = meter->planned.displacements.items[plan.first_access + i];
    return plan;
}

/* What the loop needs, in few enough words for registers. */
struct listing {
    struct meter *meter;
    struct memory_plan *plans;
    struct listed_run *run;
    uint64_t *fetches, *accesses;
    address_lanes lines;
};

INLINE struct listing begin_listing(struct meter *meter)
{
    return (struct listing){.meter = meter,
                            .plans = meter->memory_plans.items,
                            .run = meter->listed,
                            .fetches = meter->uses[false].addresses,
                            .accesses = meter->uses[true].addresses,
                            .lines = (address_lanes){0, 1, 2, 3} << meter->settings.line_order};
}

INLINE bool list_slowly(const struct listing *to, const struct memory_plan *plan,
                        const uint64_t *note)
{
    const struct meter *meter = to->meter;
    size_t most = CHUNK_USES - GROUP * CHUNK_RUNS;
    if (plan->needs_care || to->fetches >= meter->uses[false].addresses + most ||
        to->accesses >= meter->uses[true].addresses + most)
        return false;
    for (size_t i = 0; i < plan->line_count; i++)
        to->fetches[i] = plan->first_line + (i << meter->settings.line_order);
    for (size_t i = 0, at = plan->first_access; i < plan->access_count; i++, at++)
        to->accesses[i] =
            note[meter->planned.words.items[at]] + meter->planned.displacements.items[at];
    return true;
}

/* A line is listed for each run, even if the last ended in it; that changes nothing. */
INLINE bool list_run(void *state, size_t piece, const uint64_t *note, int64_t end_position)
{
    (void)end_position;
    struct listing *to = state;
    struct memory_plan *plan = &to->plans[piece];
    if (to->run == to->meter->listed + CHUNK_RUNS)
        return false;
    if (__builtin_expect(plan->first_word, true)) {
        const address_lanes *values = (const address_lanes *)&note[plan->first_word];
        *(address_lanes *)to->fetches = to->lines + plan->first_line;
        for (size_t i = 0; i < GROUP / LANES; i++)
            ((address_lanes *)to->accesses)[i] =
                values[i] + ((address_lanes *)plan->displacements)[i];
    } else if (!list_slowly(to, plan, note)) {
        return false;
    }
    to->run->plan = plan;
    to->run->first_use[false] = to->fetches;
    to->run++->first_use[true] = to->accesses;
    to->fetches += plan->line_count;
    to->accesses += plan->access_count;
    plan->runs++;
    return true;
}

INLINE size_t end_listing(const struct listing *listing)
{
    struct uses *uses = listing->meter->uses;
    uses[false].count = listing->fetches - uses[false].addresses;
    uses[true].count = listing->accesses - uses[true].addresses;
    return listing->run - listing->meter->listed;
}

INLINE void gather(struct meter *meter, struct chunk *chunk)
{
    struct listing listing = begin_listing(meter);
    const uint64_t *words = chunk->words;
    for (const struct run *run = chunk->runs, *end = run + chunk->count;
         run < end && list_run(&listing, run->piece, words + run->offset, 0); run++)
        __builtin_prefetch(words + run->offset + PREFETCHED_WORDS);
    chunk->count = end_listing(&listing);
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
        int64_t retired = chunk->code->pieces.items[chunk->runs[count].piece].retired;
        if (instructions < retired || fetches < plan->line_count || plan->needs_care)
            break;
        instructions -= retired;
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

static void note_fetched_line(struct meter *meter, size_t runs)
{
    if (runs)
        meter->fetched_line = meter->uses[false].addresses[meter->uses[false].count - 1];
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
    note_fetched_line(meter, chunk->count);
}

INLINE size_t skim(struct meter *meter, const struct code *code, struct reading *reading)
{
    struct listing listing = begin_listing(meter);
    stream_skim(code, reading, false, list_run, &listing);
    return end_listing(&listing);
}

WITH_AVX2 size_t skim_with_avx2(struct meter *meter, const struct code *code,
                                struct reading *reading)
{
    return skim(meter, code, reading);
}

size_t memory_skim(struct meter *meter, const struct code *code, struct reading *reading)
{
    size_t count = has_avx2() ? skim_with_avx2(meter, code, reading) : skim(meter, code, reading);
    note_fetched_line(meter, count);
    return count;
}
