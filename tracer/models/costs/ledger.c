/* What each instruction has cost. */
#include "models/costs/state.h"

static int64_t *costs_of(struct meter *meter, uint32_t instruction)
{
    size_t size = 1 + meter->settings.width;
    while (meter->row_numbers.count <= instruction)
        vector_push(meter->row_numbers, 0);
    uint32_t *number = &meter->row_numbers.items[instruction];
    if (!*number) {
        vector_reserve(meter->rows, meter->rows.count + size);
        int64_t *row = memset(meter->rows.items + meter->rows.count, 0, size * sizeof *row);
        row[0] = instruction;
        meter->rows.count += size;
        *number = meter->rows.count / size;
    }
    return meter->rows.items + (*number - 1) * size + 1;
}

void meter_charge(struct meter *meter, uint32_t instruction, size_t column, int64_t amount)
{
    if (meter->settings.parts & PART_COSTS)
        costs_of(meter, instruction)[column] += amount;
    if (meter->totals)
        meter->totals[column] += amount;
}

void ledger_tally(struct meter *meter, size_t run, uint32_t instruction, enum tally tally,
                  int64_t amount)
{
    size_t column = meter->settings.columns[tally];
    meter->waited += (int64_t)meter->settings.delays[tally] * amount;
    if (column && meter->settings.parts & PART_COSTS)
        costs_of(meter, instruction)[column] += amount;
    if (column && meter->totals)
        stay_costs(meter, run)[column] += amount;
}

void meter_describe(struct meter *meter, const uint8_t *rows, size_t count)
{
    size_t size = count * meter->settings.width;
    vector_reserve(meter->fixed_costs, meter->fixed_costs.count + size);
    memcpy(meter->fixed_costs.items + meter->fixed_costs.count, rows, size);
    meter->fixed_costs.count += size;
}

static void add_instruction(const struct meter *meter, size_t instruction, int64_t times,
                            int64_t *costs)
{
    size_t width = meter->settings.width;
    costs[0] += times;
    for (size_t i = 1; i < width && instruction * width < meter->fixed_costs.count; i++)
        costs[i] += times * meter->fixed_costs.items[instruction * width + i];
}

/* Each form counts as one access. Where a run has more or fewer, careful.c corrects that. */
void ledger_add_member(const struct meter *meter, const struct code *code,
                       const struct member *member, int64_t times, int64_t *costs)
{
    add_instruction(meter, member->instruction, times, costs);
    size_t count;
    const struct access_form *forms = accesses_of(code, member, &count);
    for (size_t i = 0; i < count; i++) {
        size_t column = meter->settings.columns[forms[i].is_write ? TALLY_WRITES : TALLY_READS];
        costs[column] += column ? times : 0;
    }
}

void meter_add_counts(struct meter *meter, const struct instruction_count *counts, size_t count)
{
    for (const struct instruction_count *each = counts; each < counts + count; each++)
        add_instruction(meter, each->instruction, (int64_t)each->count,
                        costs_of(meter, each->instruction));
}

size_t meter_take_costs(struct meter *meter, const struct code *code, const int64_t **rows)
{
    size_t taken = meter->settings.columns[TALLY_TAKEN], size = 1 + meter->settings.width;
    for (size_t number = 0; number < meter->runs.count; number++) {
        int64_t runs = meter->runs.items[number];
        if (number < meter->memory_plans.count) {
            runs += meter->memory_plans.items[number].runs;
            meter->memory_plans.items[number].runs = 0;
        }
        if (!runs)
            continue;
        const struct piece *piece = &code->pieces.items[number];
        const struct member *members = piece_members(code, piece);
        for (size_t i = 0; i < piece->retired; i++)
            ledger_add_member(meter, code, &members[i], runs,
                              costs_of(meter, members[i].instruction));
        if (taken && meter->taken.items[number])
            costs_of(meter, members[piece->members - 1].instruction)[taken] +=
                meter->taken.items[number];
        meter->runs.items[number] = meter->taken.items[number] = 0;
    }
    size_t count = meter->rows.count / size;
    for (size_t i = 0; i < count; i++)
        meter->row_numbers.items[meter->rows.items[i * size]] = 0;
    meter->rows.count = 0;
    *rows = meter->rows.items;
    return count;
}
