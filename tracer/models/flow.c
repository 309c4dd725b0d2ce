#include "models/flow.h"

INLINE void fill(const struct code *code, const struct reading *reading,
                 enum instruction_column name, void *out)
{
    size_t row = 0;
    for (const struct run *run = reading->runs; run < reading->runs + reading->run_count; run++) {
        const struct piece *piece = &code->pieces.items[run->piece];
        const struct member *members = piece_members(code, piece);
        for (size_t i = 0, count = piece->retired; i < count; i++, row++) {
            if (name == INSTRUCTION_POSITION)
                ((int64_t *)out)[row] = run->position + (int64_t)i;
            else if (name == INSTRUCTION_PC)
                ((uint64_t *)out)[row] = members[i].pc;
            else if (name == INSTRUCTION_SIZE)
                ((uint8_t *)out)[row] = members[i].length;
            else
                ((uint32_t *)out)[row] = members[i].instruction;
        }
    }
}

void flow_instruction_column(const struct code *code, const struct reading *reading,
                             enum instruction_column column, void *out)
{
    /* Each gets a loop of its own. */
    if (column == INSTRUCTION_POSITION)
        fill(code, reading, INSTRUCTION_POSITION, out);
    else if (column == INSTRUCTION_PC)
        fill(code, reading, INSTRUCTION_PC, out);
    else if (column == INSTRUCTION_SIZE)
        fill(code, reading, INSTRUCTION_SIZE, out);
    else
        fill(code, reading, INSTRUCTION_NUMBER, out);
}

static void close_block(struct block *block, const struct block_columns *out, size_t row)
{
    out->position[row] = block->position;
    out->pc[row] = block->pc;
    out->instructions[row] = block->instructions;
    out->size[row] = block->size;
    block->instructions = 0;
}

size_t flow_blocks(const struct code *code, const struct reading *reading, struct block *open,
                   const struct block_columns *out)
{
    struct block block = *open;
    size_t rows = 0;
    for (const struct run *run = reading->runs; run < reading->runs + reading->run_count; run++) {
        const struct piece *piece = &code->pieces.items[run->piece];
        const struct piece_end *end = &code->ends.items[run->piece];
        if (block.instructions && (block.position + block.instructions != run->position ||
                                   block.pc + block.size != end->pc))
            close_block(&block, out, rows++);
        if (!block.instructions)
            block = (struct block){.position = run->position, .pc = end->pc};
        block.instructions += piece->retired;
        block.size += (piece->retired == piece->members ? end->next_pc : end->last_pc) - end->pc;
        if (ends_block(piece->kind))
            close_block(&block, out, rows++);
    }
    *open = block;
    return rows;
}

size_t flow_branches(const struct code *code, const struct reading *reading,
                     const struct branch_columns *columns)
{
    const struct branch_columns out = *columns;
    size_t row = 0;
    for (const struct run *run = reading->runs; run < reading->runs + reading->run_count; run++) {
        const struct piece *piece = &code->pieces.items[run->piece];
        const struct piece_end *end = &code->ends.items[run->piece];
        if (!ends_with_branch(piece))
            continue;
        struct branch branch = branch_of(piece, end, reading->words + run->offset);
        out.position[row] = run->position + piece->retired - 1;
        out.pc[row] = end->last_pc;
        out.target[row] = branch.target;
        out.taken[row] = branch.taken;
        out.kind[row++] = branch.kind;
    }
    return row;
}
