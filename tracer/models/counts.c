#include "models/counts.h"

/* `counted` can name an instruction twice, if its count came back to 0 in between. */
static void add(struct code *code, uint32_t instruction, int64_t amount)
{
    if (!code->counts.items[instruction])
        vector_push(code->counted, instruction);
    code->counts.items[instruction] = (int64_t)((uint64_t)code->counts.items[instruction] + amount);
}

void counts_correct(struct code *code, uint32_t number, uint64_t pc, bool was_counted)
{
    const struct piece *piece = &code->pieces.items[number];
    bool has_run = true;
    for (size_t i = 0; i < piece->members && piece->probes & PROBE_COUNTS; i++) {
        const struct member *member = &piece_members(code, piece)[i];
        has_run &= member->pc != pc;
        if (has_run != was_counted)
            add(code, member->instruction, has_run ? 1 : -1);
    }
}

enum outcome counts_add_counters(struct code *code, uint32_t *counters)
{
    for (size_t number = 0; number < code->slots.count; number++) {
        uint32_t count = counters[number], found;
        if (!count)
            continue;
        enum outcome outcome = code_resolve(code, number, &found);
        if (outcome != OUTCOME_DONE)
            return outcome;
        const struct piece *piece = &code->pieces.items[found];
        for (size_t i = 0; i < piece->members; i++)
            add(code, piece_members(code, piece)[i].instruction, count);
        counters[number] = 0;
    }
    return OUTCOME_DONE;
}

void counts_add(struct code *code, const struct instruction_count *counts, size_t count,
                const uint64_t *edges, size_t edge_count)
{
    for (const struct instruction_count *each = counts; each < counts + count; each++)
        if (!edges ||
            lies_within(code->instructions.items[each->instruction].pc, edges, edge_count))
            add(code, each->instruction, (int64_t)each->count);
}

size_t counts_bound(const struct code *code)
{
    return 2 * code->counted.count; /* each can begin a block, and end one */
}

size_t counts_take(struct code *code, struct instruction_count *out)
{
    size_t rows = 0;
    vector_each (instruction, code->counted) {
        int64_t *count = &code->counts.items[*instruction];
        if (*count > 0)
            out[rows++] = (struct instruction_count){*instruction, *count};
        *count = 0;
    }
    code->counted.count = 0;
    return rows;
}

/* An order that does not depend on when instructions were first met. */
static bool precedes(const struct code *code, uint32_t number, uint32_t rival)
{
    if (rival == NOT_FOUND)
        return true;
    const struct instruction *one = &code->instructions.items[number];
    const struct instruction *other = &code->instructions.items[rival];
    return one->pc != other->pc ? one->pc < other->pc
                                : memcmp(one->bytes, other->bytes, sizeof one->bytes) < 0;
}

/* For the first version of each rewritten instruction, picks one of the versions that are counted.
 */
static void choose_versions(const struct code *code, uint32_t *chosen)
{
    vector_each (number, code->counted) {
        const struct instruction *instruction = &code->instructions.items[*number];
        uint32_t first =
            instruction->is_rewritten ? code_first_version(code, instruction->pc) : NOT_FOUND;
        if (first != NOT_FOUND && code->counts.items[*number] > 0 &&
            precedes(code, *number, chosen[first]))
            chosen[first] = *number;
    }
}

/* A row of block counts does not tell versions apart that differ only in their bytes. */
static void merge_versions(struct code *code, const uint32_t *chosen)
{
    const struct instruction *instructions = code->instructions.items;
    vector_each (number, code->counted) {
        const struct instruction *version = &instructions[*number];
        if (!version->is_rewritten || code->counts.items[*number] <= 0)
            continue;
        uint32_t kept = chosen[code_first_version(code, version->pc)];
        if (kept != *number && instructions[kept].length == version->length &&
            instructions[kept].ends_block == version->ends_block) {
            add(code, kept, code->counts.items[*number]);
            code->counts.items[*number] = 0;
        }
    }
}

/* The counted instruction that this one falls into, or NOT_FOUND. */
static uint32_t successor(const struct code *code, uint32_t number, const uint32_t *chosen)
{
    const struct instruction *instructions = code->instructions.items;
    uint64_t pc = instructions[number].pc + instructions[number].length;
    uint32_t next = number + 1;
    if (instructions[number].ends_block)
        return NOT_FOUND;
    if (next == code->instructions.count || instructions[next].pc != pc ||
        instructions[next].is_later)
        next = code_first_version(code, pc);
    if (next != NOT_FOUND && instructions[next].is_rewritten)
        return chosen[next];
    return next != NOT_FOUND && code->counts.items[next] > 0 ? next : NOT_FOUND;
}

/* A block that has begun: `row.instructions` is for now the number of those before it. */
typedef VECTOR(struct block_count) block_stack;

/* Ends `runs` runs of the latest blocks, before the instruction at `pc`. */
static struct block_count *end_blocks(block_stack *begun, uint64_t runs, uint64_t pc, size_t length,
                                      struct block_count *out)
{
    while (runs) {
        struct block_count *top = &begun->items[begun->count - 1];
        uint64_t taken = lesser(runs, top->count);
        *out++ = (struct block_count){top->pc, taken, length - top->instructions, pc - top->pc};
        top->count -= taken;
        begun->count -= !top->count;
        runs -= taken;
    }
    return out;
}

/* Along straight code, a block begins where the count rises, and ends where it falls. */
static struct block_count *take_chain(const struct code *code, uint32_t number,
                                      const uint32_t *next, block_stack *begun,
                                      struct block_count *out)
{
    uint64_t level = 0, pc = 0;
    size_t length = 0;
    for (; number != NOT_FOUND; number = next[number], length++) {
        const struct instruction *instruction = &code->instructions.items[number];
        uint64_t count = code->counts.items[number];
        code->counts.items[number] = 0;
        if (count > level)
            vector_push(*begun, (struct block_count){instruction->pc, count - level, length, 0});
        else
            out = end_blocks(begun, level - count, instruction->pc, length, out);
        level = count;
        pc = instruction->pc + instruction->length;
    }
    return end_blocks(begun, level, pc, length, out);
}

/* Where overlapping instructions fall into the same one, the first keeps it. */
static void link_chains(struct code *code, uint32_t *next, uint32_t *previous)
{
    size_t size = (code->instructions.count + 1) * sizeof(uint32_t);
    uint32_t *chosen = memset(reallocate(NULL, size), 0xff, size);
    choose_versions(code, chosen);
    merge_versions(code, chosen);
    vector_each (number, code->counted)
        next[*number] = previous[*number] = NOT_FOUND;
    vector_each (number, code->counted) {
        uint32_t follower =
            code->counts.items[*number] > 0 ? successor(code, *number, chosen) : NOT_FOUND;
        uint32_t rival = follower == NOT_FOUND ? NOT_FOUND : previous[follower];
        if (follower == NOT_FOUND || !precedes(code, *number, rival))
            continue;
        if (rival != NOT_FOUND)
            next[rival] = NOT_FOUND;
        next[*number] = follower;
        previous[follower] = *number;
    }
    free(chosen);
}

size_t counts_take_blocks(struct code *code, struct block_count *out)
{
    uint32_t *next = reallocate(NULL, (2 * code->instructions.count + 1) * sizeof *next);
    uint32_t *previous = next + code->instructions.count;
    link_chains(code, next, previous);
    block_stack begun = {0};
    struct block_count *end = out;
    vector_each (number, code->counted) {
        if (code->counts.items[*number] > 0 && previous[*number] == NOT_FOUND)
            end = take_chain(code, *number, next, &begun, end);
        if (code->counts.items[*number] < 0) /* only a hostile stream can do that */
            code->counts.items[*number] = 0;
    }
    code->counted.count = 0;
    free(begun.items);
    free(next);
    return end - out;
}
