#include "models/costs/state.h"

static void hierarchy_init(struct hierarchy *hierarchy, const struct geometry *geometries,
                           size_t count)
{
    hierarchy->levels = count - 1;
    for (size_t i = 0; i < COUNT_OF(hierarchy->first); i++)
        cache_init(&hierarchy->first[i], *geometries++, true);
    for (size_t i = 0; i + COUNT_OF(hierarchy->first) < count; i++)
        cache_init(&hierarchy->outer[i], *geometries++, false);
}

static void hierarchy_deinit(struct hierarchy *hierarchy)
{
    for (size_t i = 0; i < COUNT_OF(hierarchy->first); i++)
        cache_deinit(&hierarchy->first[i]);
    for (size_t i = 0; i < COUNT_OF(hierarchy->outer); i++)
        cache_deinit(&hierarchy->outer[i]);
}

struct meter *meter_create(const struct meter_settings *settings)
{
    struct meter *meter = allocate(sizeof *meter);
    meter->settings = *settings;
    meter->now = meter->fetched_line = 1;
    meter->caches = (struct hierarchy){.order = settings->line_order};
    meter->tlbs = (struct hierarchy){.order = settings->page_order};
    for (enum side side = SIDE_FETCH; side <= SIDE_WRITE; side++) {
        meter->caches.tallies[side] = TALLY_CACHE_MISSES + side * CACHE_LEVELS;
        meter->tlbs.tallies[side] = TALLY_TLB_MISSES + (side != SIDE_FETCH) * TLB_LEVELS;
    }
    if (settings->parts & PART_CACHES)
        hierarchy_init(&meter->caches, settings->caches, COUNT_OF(settings->caches));
    if (settings->parts & PART_TLBS)
        hierarchy_init(&meter->tlbs, settings->tlbs, COUNT_OF(settings->tlbs));
    if (settings->parts & PART_PREDICTOR)
        predictor_init(&meter->predictor, settings->predictor);
    sampler_init(&meter->instructions, settings, PART_SAMPLES);
    sampler_init(&meter->fetches, settings, PART_FETCH_SAMPLES);
    meter->stay_costs = allocate(CHUNK_RUNS * settings->width * sizeof(int64_t));
    return meter;
}

void meter_destroy(struct meter *meter)
{
    void *blocks[] = {
        meter->instructions.samples.items,
        meter->fetches.samples.items,
        meter->runs.items,
        meter->taken.items,
        meter->memory_plans.items,
        meter->branch_plans.items,
        meter->planned.displacements.items,
        meter->planned.details.items,
        meter->planned.words.items,
        meter->piece_costs.items,
        meter->fixed_costs.items,
        meter->row_numbers.items,
        meter->rows.items,
        meter->stay_costs,
    };
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
    hierarchy_deinit(&meter->caches);
    hierarchy_deinit(&meter->tlbs);
    predictor_deinit(&meter->predictor);
    free(meter);
}

void meter_set_tree(struct meter *meter, struct tree *tree, struct call_stack *stack)
{
    meter->totals = tree ? tree_totals(tree) : NULL;
    meter->stack = stack;
}

static void plan_costs(struct meter *meter, const struct code *code, const struct piece *piece)
{
    size_t width = meter->settings.width;
    vector_reserve(meter->piece_costs, meter->piece_costs.count + width);
    int64_t *costs =
        memset(meter->piece_costs.items + meter->piece_costs.count, 0, width * sizeof *costs);
    meter->piece_costs.count += width;
    for (size_t i = 0; i < piece->retired; i++)
        ledger_add_member(meter, code, &piece_members(code, piece)[i], 1, costs);
    for (size_t i = 1; i < width; i++)
        if (costs[i] && !memchr(meter->fixed_columns, (int)i, meter->fixed_count))
            meter->fixed_columns[meter->fixed_count++] = i;
}

static bool has_memory(const struct meter *meter)
{
    return meter->settings.parts & (PART_CACHES | PART_TLBS);
}

static void plan_piece(struct meter *meter, const struct code *code, struct functions *functions)
{
    size_t number = meter->runs.count;
    vector_push(meter->runs, 0);
    vector_push(meter->taken, 0);
    vector_push(meter->branch_plans, branches_plan(meter, code, number, functions));
    if (has_memory(meter))
        vector_push(meter->memory_plans, memory_plan(meter, code, number));
    if (functions)
        plan_costs(meter, code, &code->pieces.items[number]);
}

static void plan_pieces(struct meter *meter, const struct code *code, struct functions *functions)
{
    while (meter->runs.count < code->pieces.count)
        plan_piece(meter, code, functions);
}

static void simulate(struct meter *meter, const struct chunk *chunk)
{
    if (chunk->count && meter->settings.parts & PART_CACHES)
        memory_simulate(meter, chunk, &meter->caches);
    if (chunk->count && meter->settings.parts & PART_TLBS)
        memory_simulate(meter, chunk, &meter->tlbs);
}

/* Takes at least one of its runs, and says how many. */
static void run_chunk(struct meter *meter, struct chunk *chunk, struct functions *functions)
{
    uint64_t parts = meter->settings.parts;
    bool has_branches = parts & PART_OUTCOMES || functions;
    if (has_memory(meter))
        memory_gather(meter, chunk);
    bool needs_care = !chunk->count;
    chunk->count += needs_care;
    for (size_t i = 0; (needs_care || !has_memory(meter)) && i < chunk->count; i++)
        meter->runs.items[chunk->runs[i].piece]++;
    if (has_branches)
        branches_gather(meter, chunk);
    if (needs_care)
        careful_use_memory(meter, chunk);
    else
        simulate(meter, chunk);
    int64_t mispredictions = meter->mispredictions;
    if (has_branches)
        branches_follow(meter, chunk, functions);
    if (needs_care)
        careful_sample_branch(meter, chunk, mispredictions == meter->mispredictions);
}

void meter_run(struct meter *meter, const struct code *code, const struct reading *reading,
               struct functions *functions)
{
    plan_pieces(meter, code, functions);
    struct chunk chunk = {code, reading->words, reading->runs, 0};
    for (size_t left = reading->run_count; left; left -= chunk.count, chunk.runs += chunk.count) {
        chunk.count = lesser(left, CHUNK_RUNS);
        run_chunk(meter, &chunk, functions);
    }
}

enum outcome meter_read(struct meter *meter, struct code *code, struct reading *reading)
{
    enum outcome outcome = OUTCOME_DONE;
    while (outcome == OUTCOME_DONE && reading->offset < reading->word_count) {
        plan_pieces(meter, code, NULL);
        struct chunk chunk = {.code = code, .count = memory_skim(meter, code, reading)};
        simulate(meter, &chunk);
        if (chunk.count == CHUNK_RUNS)
            continue;
        reading->run_count = 0;
        outcome = stream_read_note(code, reading);
        meter_run(meter, code, reading, NULL);
    }
    return outcome;
}
