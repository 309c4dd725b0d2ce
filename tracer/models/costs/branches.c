/* The stages for the predictor and for the call tree. */
#include "models/costs/state.h"

struct branch_plan branches_plan(const struct meter *meter, const struct code *code, size_t number,
                                 struct functions *functions)
{
    const struct piece *piece = &code->pieces.items[number];
    const struct piece_end *end = &code->ends.items[number];
    struct branch_plan plan = {.pc = end->last_pc, .outcome_word = piece->words - 1};
    if (!ends_with_branch(piece))
        return plan;
    plan.is_conditional = meter->settings.parts & PART_OUTCOMES &&
                          (piece->kind == X86_BRANCH || piece->kind == X86_LOOP);
    plan.may_change_stack =
        functions && (piece->kind >= X86_CALL || functions_have_start(functions, end->target));
    plan.needs_turn = plan.may_change_stack ||
                      (piece->kind >= X86_CALL && meter->settings.parts & PART_PREDICTOR);
    return plan;
}

void branches_gather(struct meter *meter, const struct chunk *chunk)
{
    const struct branch_plan *plans = meter->branch_plans.items;
    const struct run *runs = chunk->runs;
    size_t conditionals = 0, turns = 0, stay = 0;
    for (size_t i = 0, count = chunk->count; i < count; i++) {
        const struct branch_plan *plan = &plans[runs[i].piece];
        meter->conditionals[conditionals] = meter->turns[turns] = i;
        meter->stay_of[i] = stay;
        conditionals += plan->is_conditional;
        turns += plan->needs_turn;
        stay += plan->may_change_stack;
    }
    meter->conditional_count = conditionals;
    meter->turn_count = turns;
}

static void tally_misprediction(struct meter *meter, const struct chunk *chunk, size_t run,
                                enum tally tally)
{
    const struct piece *piece = &chunk->code->pieces.items[chunk->runs[run].piece];
    ledger_tally(meter, run, piece_members(chunk->code, piece)[piece->members - 1].instruction,
                 tally, 1);
    meter->mispredictions++;
}

static void follow_conditionals(struct meter *meter, const struct chunk *chunk)
{
    const struct branch_plan *plans = meter->branch_plans.items;
    const struct chunk own = *chunk;
    struct predictor predictor = meter->predictor;
    int64_t *counts = meter->taken.items;
    size_t column = meter->totals ? meter->settings.columns[TALLY_TAKEN] : 0;
    uint16_t wrong[CHUNK_RUNS];
    size_t wrong_count = 0;
    for (size_t i = 0, count = meter->conditional_count; i < count; i++) {
        size_t place = meter->conditionals[i];
        const struct run *run = &own.runs[place];
        bool taken = own.words[run->offset + plans[run->piece].outcome_word] & 1;
        counts[run->piece] += taken;
        if (column)
            stay_costs(meter, place)[column] += taken;
        wrong[wrong_count] = place;
        if (predictor.counters)
            wrong_count += !predict_direction(&predictor, plans[run->piece].pc, taken);
    }
    meter->predictor.history = predictor.history;
    for (size_t i = 0; i < wrong_count; i++)
        tally_misprediction(meter, chunk, wrong[i], TALLY_WRONG_DIRECTIONS);
}

static void predict_other(struct meter *meter, const struct chunk *chunk, size_t place)
{
    const struct run *run = &chunk->runs[place];
    const struct piece *piece = &chunk->code->pieces.items[run->piece];
    const struct piece_end *end = &chunk->code->ends.items[run->piece];
    uint64_t target = chunk->words[run->offset + piece->words - 1];
    if (piece->kind == X86_RETURN && !predict_return(&meter->predictor, target))
        tally_misprediction(meter, chunk, place, TALLY_WRONG_RETURNS);
    if (piece->kind > X86_RETURN && !predict_target(&meter->predictor, end->last_pc, target))
        tally_misprediction(meter, chunk, place, TALLY_WRONG_TARGETS);
    if (piece->kind == X86_CALL || piece->kind == X86_INDIRECT_CALL)
        predictor_note_call(&meter->predictor, end->next_pc);
}

static void add_fixed_costs(struct meter *meter, const struct chunk *chunk)
{
    for (size_t i = 0; i < meter->fixed_count; i++) {
        size_t column = meter->fixed_columns[i], width = meter->settings.width;
        const int64_t *costs = meter->piece_costs.items + column;
        for (size_t place = 0; place < chunk->count; place++)
            stay_costs(meter, place)[column] += costs[chunk->runs[place].piece * width];
    }
}

static void end_stay(struct meter *meter, size_t place)
{
    int64_t *costs = stay_costs(meter, place);
    for (size_t i = 1, width = meter->settings.width; i < width; i++) {
        meter->totals[i] += costs[i];
        costs[i] = 0;
    }
}

void branches_follow(struct meter *meter, const struct chunk *chunk, struct functions *functions)
{
    follow_conditionals(meter, chunk);
    if (meter->totals)
        add_fixed_costs(meter, chunk);
    for (size_t i = 0; i < meter->turn_count; i++) {
        size_t place = meter->turns[i];
        const struct run *run = &chunk->runs[place];
        if (meter->settings.parts & PART_PREDICTOR)
            predict_other(meter, chunk, place);
        if (meter->totals && meter->branch_plans.items[run->piece].may_change_stack) {
            end_stay(meter, place);
            calls_follow_run(meter->stack, chunk->code, run, chunk->words, functions);
        }
    }
    if (meter->totals)
        end_stay(meter, chunk->count - 1);
}
