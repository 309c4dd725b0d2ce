/* The instructions, blocks and branches of runs. */
#pragma once

#include "models/stream.h"

enum instruction_column {
    INSTRUCTION_POSITION,
    INSTRUCTION_PC,
    INSTRUCTION_SIZE,
    INSTRUCTION_NUMBER
};

/* Fills `reading->instruction_count` rows. */
EXPORT void flow_instruction_column(const struct code *code, const struct reading *reading,
                                    enum instruction_column column, void *out);

struct block {
    int64_t position;
    uint64_t pc;
    uint32_t instructions, size;
};

/* Each has room for one more row than there are runs. */
struct block_columns {
    int64_t *position;
    uint64_t *pc;
    uint32_t *instructions, *size;
};

/* `open` carries a block that has not ended from one call to the next. Returns the rows. */
EXPORT size_t flow_blocks(const struct code *code, const struct reading *reading,
                          struct block *open, const struct block_columns *out);

/* replay.BranchKind */
enum branch_kind {
    BRANCH_CONDITIONAL,
    BRANCH_JUMP,
    BRANCH_INDIRECT_JUMP,
    BRANCH_CALL,
    BRANCH_INDIRECT_CALL,
    BRANCH_RETURN,
};

struct branch {
    uint64_t target;
    bool taken;
    enum branch_kind kind;
};

/* Each has room for a row for each run. */
struct branch_columns {
    int64_t *position;
    uint64_t *pc, *target;
    uint8_t *taken, *kind;
};

EXPORT size_t flow_branches(const struct code *code, const struct reading *reading,
                            const struct branch_columns *out);

/* Of a piece that `ends_with_branch`. */
static inline struct branch branch_of(const struct piece *piece, const struct piece_end *end,
                                      const uint64_t *note)
{
    static const uint8_t kinds[] = {
        [X86_JUMP] = BRANCH_JUMP,
        [X86_BRANCH] = BRANCH_CONDITIONAL,
        [X86_LOOP] = BRANCH_CONDITIONAL,
        [X86_CALL] = BRANCH_CALL,
        [X86_RETURN] = BRANCH_RETURN,
        [X86_INDIRECT_JUMP] = BRANCH_INDIRECT_JUMP,
        [X86_INDIRECT_CALL] = BRANCH_INDIRECT_CALL,
    };
    uint64_t outcome = note[piece->words - 1];
    enum branch_kind kind = kinds[piece->kind];
    return (struct branch){.target = piece->kind >= X86_RETURN ? outcome : end->target,
                           .taken = (kind != BRANCH_CONDITIONAL) | (outcome & 1),
                           .kind = kind};
}
