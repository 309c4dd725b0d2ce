/* The instructions and pieces that have run in one address space. Both only grow. */
#pragma once

#include "models/forms.h"

struct instruction {
    uint64_t pc;
    uint8_t bytes[X86_MAX_LENGTH];
    uint8_t length : 4;
    bool ends_block : 1;
    bool is_rewritten : 1; /* another has had its address */
    bool is_later : 1;     /* and had it first */
};

/* An instruction as part of a piece. */
struct member {
    uint64_t pc;
    uint32_t instruction;
    uint32_t values; /* those that a run notes for it */
    uint32_t form;   /* or NOT_FOUND, if its accesses are none or not noted */
    uint8_t length;
    bool is_atomic;
    uint8_t word; /* of its first value, in a run's note */
};

enum { MAX_PIECE_MEMBERS = 64 };

struct piece {
    uint32_t first_member;
    uint32_t first_access; /* in `code.fixed` */
    uint16_t access_count;
    uint8_t retired; /* all members, or all but a last one that faulted midway */
    uint8_t members;
    uint8_t words;
    uint8_t probes;
    uint8_t kind;      /* of the last member */
    bool is_irregular; /* its accesses are not in `code.fixed`, and are worked out for each run */
};

/* What else is known of a piece. Kept apart, for few columns need it. */
struct piece_end {
    uint64_t pc, last_pc, next_pc;
    uint64_t target; /* of a direct branch */
    uint8_t rsp_word, outcome_word;
    uint8_t noted_kind; /* of its branch if the outcome is noted, and else X86_PLAIN */
};

/* Loops copy this many rows at once, so tables and columns have as many spare ones. */
enum { SPARE_ROWS = 4 };

/* What the sandbox has defined under one number. */
struct definition_slot {
    uint32_t piece; /* NOT_FOUND until it has run */
    uint16_t words; /* of a run's note, or NOT_COMMON */
    uint8_t retired;
    bool has_clock;
};

enum { NOT_COMMON = UINT16_MAX }; /* `stream_skim` cannot take it */

struct code {
    struct forms *forms;
    bool skips_forms; /* for an owner that looks up only those that it needs */
    VECTOR(struct instruction) instructions;
    VECTOR(struct piece) pieces;
    VECTOR(struct piece_end) ends;
    VECTOR(struct member) members;
    struct index instruction_index, piece_index;

    /* The accesses of regular pieces, as columns. An address is note[word] + displacement. */
    struct fixed_accesses {
        VECTOR(uint64_t) pc, displacement;
        VECTOR(uint32_t) size;
        VECTOR(uint8_t) word, is_write, is_atomic;
        VECTOR(int64_t) distance; /* in instructions, from the start of the piece */
    } fixed;

    /* Since the sandbox's probes restarted. */
    bool has_clocks;
    VECTOR(struct definition_slot) slots;
    VECTOR(size_t) definition_offsets;
    VECTOR(uint64_t) definitions; /* copies of the notes */

    /* How often each instruction has run since they were last taken, and which may have. */
    VECTOR(int64_t) counts;
    VECTOR(uint32_t) counted;
};

/* One run of a piece; `offset` is that of its note in the stream. */
struct run {
    uint32_t piece, offset;
    int64_t position;
};

enum outcome { OUTCOME_DONE, OUTCOME_NEEDS_FORM, OUTCOME_MALFORMED };

EXPORT struct code *code_create(struct forms *forms);
EXPORT void code_destroy(struct code *code);
/* Forgets the sandbox's numbers for pieces. */
EXPORT void code_restart(struct code *code);

EXPORT size_t code_instruction_count(const struct code *code);
/* Copies its bytes and address, and returns its length. */
EXPORT size_t code_instruction(const struct code *code, size_t number, uint64_t *pc,
                               uint8_t *bytes);

/* The instructions, by their numbers, until more are added. */
EXPORT const struct instruction *code_instructions(const struct code *code);
/* The number of a `syscall` at this address. */
EXPORT uint32_t code_syscall(struct code *code, uint64_t pc);

/* The first instruction that had this address, or NOT_FOUND. */
uint32_t code_first_version(const struct code *code, uint64_t pc);

/* `note` has been copied out of the stream. */
enum outcome code_define(struct code *code, const uint64_t *note);

/* The piece that the sandbox has defined under a number. */
enum outcome code_resolve(struct code *code, size_t number, uint32_t *piece);

/* The part of a piece before `pc`. If `midway`, it has the accesses of the instruction there. */
enum outcome code_cut(struct code *code, uint32_t whole, uint64_t pc, bool midway, uint32_t *piece);

static inline const struct member *piece_members(const struct code *code, const struct piece *piece)
{
    return &code->members.items[piece->first_member];
}

static inline bool ends_block(enum x86_kind kind)
{
    return is_transfer(kind) || kind == X86_SYSCALL || kind == X86_TRAP;
}

static inline bool ends_with_branch(const struct piece *piece)
{
    return piece->probes & PROBE_OUTCOMES && is_transfer(piece->kind);
}

/* Where a member's value lies in the note of a run. */
static inline unsigned member_word(const struct member *member, unsigned value)
{
    return member->word + words_before(member->values, value);
}

static inline const struct access_form *accesses_of(const struct code *code,
                                                    const struct member *member, size_t *count)
{
    const struct form *form =
        member->form == NOT_FOUND ? NULL : &code->forms->forms.items[member->form];
    *count = form ? form->count : 0;
    return *count ? &code->forms->accesses.items[form->first] : NULL;
}

/* The address that a RIP-relative operand names. */
uint64_t member_relative_address(const struct code *code, const struct member *member);
