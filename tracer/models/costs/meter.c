/* The loop over runs. It handles hits by itself, and leaves the rest to careful.c. */
#include "models/costs/state.h"

struct meter *meter_create(const struct meter_settings *settings)
{
    struct meter *meter = allocate(sizeof *meter);
    meter->settings = *settings;
    meter->fetched_line = UINT64_MAX;
    if (settings->parts & PART_CACHES) {
        cache_init(&meter->l1i, settings->l1i, true);
        cache_init(&meter->l1d, settings->l1d, true);
        cache_init(&meter->l2, settings->l2, false);
        cache_init(&meter->l3, settings->l3, false);
    }
    if (settings->parts & PART_TLBS) {
        cache_init(&meter->itlb, settings->itlb, true);
        cache_init(&meter->dtlb, settings->dtlb, true);
        cache_init(&meter->stlb, settings->stlb, false);
    }
    if (settings->parts & PART_PREDICTOR)
        predictor_init(&meter->predictor, settings->predictor);
    sampler_init(&meter->instructions, settings, PART_SAMPLES);
    sampler_init(&meter->fetches, settings, PART_FETCH_SAMPLES);
    vector_reserve(meter->accesses, 1);
    return meter;
}

void meter_destroy(struct meter *meter)
{
    struct cache *caches[] = {&meter->l1i,  &meter->l1d,  &meter->l2,  &meter->l3,
                              &meter->itlb, &meter->dtlb, &meter->stlb};
    void *vectors[] = {
        meter->instructions.samples.items,
        meter->fetches.samples.items,
        meter->plans.items,
        meter->accesses.items,
        meter->piece_costs.items,
        meter->run_pieces.items,
        meter->fixed_costs.items,
        meter->row_numbers.items,
        meter->rows.items,
    };
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        cache_deinit(caches[i]);
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        free(vectors[i]);
    predictor_deinit(&meter->predictor);
    free(meter);
}

void meter_set_tree(struct meter *meter, struct tree *tree, struct call_stack *stack)
{
    meter->totals = tree ? tree_totals(tree) : NULL;
    meter->stack = stack;
}

/* Returns false if only their forms can tell them. */
static bool plan_accesses(struct meter *meter, const struct code *code, const struct piece *piece)
{
    const struct fixed_accesses *fixed = &code->fixed;
    size_t first = piece->first_access, end = first + piece->access_count;
    bool is_plain = !piece->is_irregular && piece->retired == piece->members;
    for (size_t i = first; i < end; i++)
        is_plain &= fixed->size.items[i] - 1 < 1U << meter->settings.line_order;
    for (size_t i = first; i < end && is_plain; i++)
        vector_push(
            meter->accesses,
            (struct planned_access){
                .displacement = fixed->displacement.items[i],
                .instruction = piece_members(code, piece)[fixed->distance.items[i]].instruction,
                .reach = fixed->size.items[i] - 1,
                .word = fixed->word.items[i],
                .side = fixed->is_write.items[i] ? SIDE_WRITE : SIDE_READ});
    return is_plain;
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

static void add_plan(struct meter *meter, const struct code *code, struct functions *functions)
{
    const struct piece *piece = &code->pieces.items[meter->plans.count];
    const struct piece_end *end = &code->ends.items[meter->plans.count];
    struct plan plan = {
        .first_line = end->pc >> meter->settings.line_order,
        .last_line = (end->next_pc - 1) >> meter->settings.line_order,
        .last_pc = end->last_pc,
        .first_access = meter->accesses.count,
        .retired = piece->retired,
        .outcome_word = piece->words - 1,
    };
    plan.needs_care = meter->settings.parts & PART_CACHES && !plan_accesses(meter, code, piece);
    plan.access_count = meter->accesses.count - plan.first_access;
    if (ends_with_branch(piece)) {
        bool is_conditional = piece->kind == X86_BRANCH || piece->kind == X86_LOOP;
        plan.may_change_stack =
            functions && (piece->kind >= X86_CALL || functions_have_start(functions, end->target));
        plan.ending =
            is_conditional && !plan.may_change_stack ? ENDS_CONDITIONALLY : ENDS_OTHERWISE;
    }
    vector_push(meter->plans, plan);
    if (functions)
        plan_costs(meter, code, piece);
}

/* What the loop keeps in registers. */
struct hot {
    const struct shortcut *l1i, *l1d, *itlb, *dtlb;
    unsigned line_order, lines_order; /* the second is that of the lines in a page */
    uint64_t now;
};

/* Fails if a fetch may miss, for then its order among the accesses matters to the second level. */
INLINE bool fetch_quickly(struct hot *hot, const struct plan *plan, bool has_tlbs)
{
    uint64_t first = plan->first_line, last = plan->last_line;
    const struct shortcut *head = &hot->l1i[first % SHORTCUTS], *tail = &hot->l1i[last % SHORTCUTS];
    const struct shortcut *page =
        has_tlbs ? &hot->itlb[(first >> hot->lines_order) % SHORTCUTS] : NULL;
    if ((head->key ^ first) | (tail->key ^ last) |
        (has_tlbs ? page->key ^ last >> hot->lines_order : 0) | plan->needs_care)
        return false;
    /* If one of these fails, `careful_run` uses the same lines again, in the same order. */
    *head->time = ++hot->now;
    for (uint64_t line = first + 1; __builtin_expect(line < last, false); line++) {
        if (hot->l1i[line % SHORTCUTS].key != line)
            return false;
        *hot->l1i[line % SHORTCUTS].time = ++hot->now;
    }
    *tail->time = ++hot->now;
    if (has_tlbs)
        *page->time = hot->now;
    return true;
}

INLINE void access_quickly(struct meter *meter, struct hot *hot,
                           const struct planned_access *access, const uint64_t *note, bool has_tlbs)
{
    uint64_t first = note[access->word] + access->displacement, last = first + access->reach;
    uint64_t last_line = last >> hot->line_order, last_page = last_line >> hot->lines_order;
    /* One that spans two lines finds the wrong key. */
    const struct shortcut *line = &hot->l1d[(first >> hot->line_order) % SHORTCUTS];
    const struct shortcut *page = has_tlbs ? &hot->dtlb[last_page % SHORTCUTS] : NULL;
    if (__builtin_expect(line->key == last_line && (!has_tlbs || page->key == last_page), true)) {
        *line->time = ++hot->now;
        if (has_tlbs)
            *page->time = hot->now;
        return;
    }
    meter->now = hot->now;
    careful_access(meter, access->instruction, access->side, first, last);
    hot->now = meter->now;
}

static bool holds_sample(const struct meter *meter, const struct plan *plan)
{
    return meter->instructions.left < plan->retired ||
           meter->fetches.left <= (int64_t)(plan->last_line - plan->first_line);
}

static void pass_samplers(struct meter *meter, const struct plan *plan)
{
    meter->instructions.left -= plan->retired;
    meter->fetches.left -=
        (int64_t)(plan->last_line - plan->first_line) + (plan->first_line != meter->fetched_line);
}

static void tally_branch(struct meter *meter, const struct code *code, const struct run *run,
                         enum tally tally)
{
    const struct piece *piece = &code->pieces.items[run->piece];
    ledger_tally(meter, piece_members(code, piece)[piece->members - 1].instruction, tally, 1);
}

INLINE bool take_conditional(struct meter *meter, const struct code *code, const struct run *run,
                             struct plan *plan, bool taken)
{
    plan->taken += taken;
    if (meter->totals && meter->settings.columns[TALLY_TAKEN])
        meter->totals[meter->settings.columns[TALLY_TAKEN]] += taken;
    if (!(meter->settings.parts & PART_PREDICTOR) ||
        predict_direction(&meter->predictor, plan->last_pc, taken))
        return true;
    tally_branch(meter, code, run, TALLY_WRONG_DIRECTIONS);
    return false;
}

static void take_any_branch(struct meter *meter, const struct code *code, const struct run *run,
                            const uint64_t *words, struct functions *functions)
{
    const struct piece *piece = &code->pieces.items[run->piece];
    const struct piece_end *end = &code->ends.items[run->piece];
    struct plan *plan = &meter->plans.items[run->piece];
    struct branch branch = branch_of(piece, end, words + run->offset);
    bool was_foreseen = true;
    if (branch.kind == BRANCH_CONDITIONAL) {
        was_foreseen = take_conditional(meter, code, run, plan, branch.taken);
    } else if (meter->settings.parts & PART_PREDICTOR) {
        if (branch.kind == BRANCH_RETURN)
            was_foreseen = predict_return(&meter->predictor, branch.target);
        else if (piece->kind > X86_RETURN)
            was_foreseen = predict_target(&meter->predictor, end->last_pc, branch.target);
        if (branch.kind == BRANCH_CALL || branch.kind == BRANCH_INDIRECT_CALL)
            predictor_note_call(&meter->predictor, end->next_pc);
        if (!was_foreseen)
            tally_branch(meter, code, run,
                         branch.kind == BRANCH_RETURN ? TALLY_WRONG_RETURNS : TALLY_WRONG_TARGETS);
    }
    if (meter->instructions.samples.count)
        careful_sample_branch(meter, run, piece, branch, was_foreseen);
    if (plan->may_change_stack && meter->stack)
        calls_follow_run(meter->stack, code, run, words, functions);
}

/* `parts` are those of the memory. Without `has_more`, there is no branch, tree or sample to see
 * to. */
INLINE void run_all(struct meter *meter, const struct code *code, const struct reading *reading,
                    struct functions *functions, unsigned parts, bool has_more)
{
    struct hot hot = {meter->l1i.shortcuts,
                      meter->l1d.shortcuts,
                      meter->itlb.shortcuts,
                      meter->dtlb.shortcuts,
                      meter->settings.line_order,
                      meter->settings.page_order - meter->settings.line_order,
                      meter->now};
    struct plan *plans = meter->plans.items;
    const struct planned_access *accesses = meter->accesses.items;
    const uint64_t *words = reading->words;
    bool has_samples = has_more && meter->settings.parts & (PART_SAMPLES | PART_FETCH_SAMPLES);
    for (const struct run *run = reading->runs, *end = run + reading->run_count; run < end; run++) {
        struct plan *plan = &plans[run->piece];
        const uint64_t *note = words + run->offset;
        if (__builtin_expect(!plan->runs++, false))
            vector_push(meter->run_pieces, run->piece);
        bool is_sampled = has_samples && holds_sample(meter, plan);
        if (parts && !is_sampled && fetch_quickly(&hot, plan, parts & PART_TLBS)) {
            const struct planned_access *access = accesses + plan->first_access;
            for (size_t left = plan->access_count; left; left--)
                access_quickly(meter, &hot, access++, note, parts & PART_TLBS);
            if (has_samples)
                pass_samplers(meter, plan);
            meter->fetched_line = plan->last_line;
        } else if (parts) {
            meter->now = hot.now;
            careful_run(meter, code, run, note);
            hot.now = meter->now;
        }
        if (!has_more)
            continue;
        for (size_t i = 0, count = meter->totals ? meter->fixed_count : 0; i < count; i++)
            meter->totals[meter->fixed_columns[i]] +=
                meter->piece_costs
                    .items[run->piece * meter->settings.width + meter->fixed_columns[i]];
        if (plan->ending == ENDS_CONDITIONALLY && !is_sampled)
            take_conditional(meter, code, run, plan, note[plan->outcome_word] & 1);
        else if (plan->ending != ENDS_PLAINLY)
            take_any_branch(meter, code, run, words, functions);
    }
    meter->now = hot.now;
}

void meter_run(struct meter *meter, const struct code *code, const struct reading *reading,
               struct functions *functions)
{
    while (meter->plans.count < code->pieces.count)
        add_plan(meter, code, functions);
    uint64_t parts = meter->settings.parts;
    if (parts & PART_TLBS)
        run_all(meter, code, reading, functions, PART_CACHES | PART_TLBS, true);
    else if (!(parts & PART_CACHES))
        run_all(meter, code, reading, functions, 0, true);
    else if (parts & PART_OUTCOMES || functions)
        run_all(meter, code, reading, functions, PART_CACHES, true);
    else
        run_all(meter, code, reading, functions, PART_CACHES, false);
}
