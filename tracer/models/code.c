#include "models/code.h"

#include "models/accesses.h"

struct code *code_create(struct forms *forms)
{
    struct code *code = allocate(sizeof *code);
    code->forms = forms;
    accesses_reserve(code);
    return code;
}

void code_destroy(struct code *code)
{
    void *vectors[] = {
        code->instructions.items,
        code->pieces.items,
        code->ends.items,
        code->members.items,
        code->fixed.displacement.items,
        code->fixed.word.items,
        code->fixed.is_atomic.items,
        code->fixed.pc.items,
        code->fixed.size.items,
        code->fixed.is_write.items,
        code->fixed.distance.items,
        code->slots.items,
        code->definitions.items,
        code->definition_offsets.items,
        code->counts.items,
        code->counted.items,
    };
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        free(vectors[i]);
    index_deinit(&code->instruction_index);
    index_deinit(&code->piece_index);
    free(code);
}

void code_restart(struct code *code)
{
    code->slots.count = code->definition_offsets.count = code->definitions.count = 0;
    code->has_clocks = false;
}

size_t code_instruction_count(const struct code *code)
{
    return code->instructions.count;
}

size_t code_instruction(const struct code *code, size_t number, uint64_t *pc, uint8_t *bytes)
{
    const struct instruction *instruction = &code->instructions.items[number];
    *pc = instruction->pc;
    memcpy(bytes, instruction->bytes, sizeof instruction->bytes);
    return instruction->length;
}

const struct instruction *code_instructions(const struct code *code)
{
    return code->instructions.items;
}

static struct x86_instruction decode_member(const struct code *code, const struct member *member)
{
    struct x86_instruction is;
    x86_decode(code->instructions.items[member->instruction].bytes, member->length, &is);
    return is;
}

uint64_t member_relative_address(const struct code *code, const struct member *member)
{
    struct x86_instruction is = decode_member(code, member);
    return x86_rip_target(&is, member->pc);
}

uint32_t code_first_version(const struct code *code, uint64_t pc)
{
    index_each (number, &code->instruction_index, hash_of(pc))
        if (code->instructions.items[number].pc == pc && !code->instructions.items[number].is_later)
            return number;
    return NOT_FOUND;
}

/* The first version at an address is found by that alone, and later ones by their bytes too. */
static uint32_t intern_instruction(struct code *code, uint64_t pc, const uint8_t *bytes,
                                   size_t length, enum x86_kind kind)
{
    struct instruction fresh = {.pc = pc, .length = length, .ends_block = ends_block(kind)};
    memcpy(fresh.bytes, bytes, length);
    uint32_t first = code_first_version(code, pc), hash = hash_of(pc);
    if (first != NOT_FOUND) {
        if (!memcmp(code->instructions.items[first].bytes, fresh.bytes, sizeof fresh.bytes))
            return first;
        code->instructions.items[first].is_rewritten = fresh.is_rewritten = fresh.is_later = true;
        for (size_t i = 0; i < length; i++)
            hash = hash_of((uint64_t)hash << 8 | bytes[i]);
        index_each (number, &code->instruction_index, hash) {
            const struct instruction *known = &code->instructions.items[number];
            if (known->pc == pc && !memcmp(known->bytes, fresh.bytes, sizeof fresh.bytes))
                return number;
        }
    }
    vector_push(code->instructions, fresh);
    vector_push(code->counts, 0);
    index_add(&code->instruction_index, hash);
    return code->instructions.count - 1;
}

uint32_t code_syscall(struct code *code, uint64_t pc)
{
    static const uint8_t syscall[] = {0x0f, 0x05};
    return intern_instruction(code, pc, syscall, sizeof syscall, X86_SYSCALL);
}

static bool is_same_piece(const struct code *code, const struct piece *known,
                          const struct piece *piece, const struct member *members)
{
    bool same = known->members == piece->members && known->retired == piece->retired &&
                known->probes == piece->probes;
    for (size_t i = 0; same && i < piece->members; i++)
        same = piece_members(code, known)[i].instruction == members[i].instruction;
    return same;
}

/* `piece` has its members, retired instructions and probes. */
static enum outcome intern_piece(struct code *code, struct piece piece,
                                 const struct member *members, uint32_t *out)
{
    uint32_t hash = piece.members;
    for (size_t i = 0; i < piece.members; i++)
        hash = hash_of((uint64_t)members[i].instruction << 32 | hash);
    index_each (number, &code->piece_index, hash) {
        *out = number;
        if (is_same_piece(code, &code->pieces.items[number], &piece, members))
            return OUTCOME_DONE;
    }
    const struct member *last = &members[piece.members - 1];
    struct x86_instruction is = decode_member(code, last);
    piece.kind = x86_classify(&is);
    piece.words = member_word(last, VALUE_COUNT);
    piece.first_member = code->members.count;
    if (!accesses_prepare(code, &piece, members))
        return OUTCOME_MALFORMED;
    for (size_t i = 0; i < piece.members; i++)
        vector_push(code->members, members[i]);
    vector_push(code->ends, (struct piece_end){.pc = members[0].pc,
                                               .last_pc = last->pc,
                                               .next_pc = last->pc + last->length,
                                               .target = x86_branch_target(&is, last->pc),
                                               .rsp_word = member_word(last, RSP),
                                               .outcome_word = piece.words - 1,
                                               .noted_kind = ends_with_branch(&piece) ? piece.kind
                                                                                      : X86_PLAIN});
    vector_push(code->pieces, piece);
    index_add(&code->piece_index, hash);
    *out = code->pieces.count - 1;
    return OUTCOME_DONE;
}

enum outcome code_define(struct code *code, const uint64_t *note)
{
    union note header = {.word = note[0]};
    union definition definition = {.detail = header.detail};
    if (header.piece != code->slots.count || header.words != 2 + (definition.size + 7) / 8)
        return OUTCOME_MALFORMED;
    vector_push(code->slots, (struct definition_slot){.piece = NOT_FOUND, .words = NOT_COMMON});
    vector_push(code->definition_offsets, code->definitions.count);
    vector_reserve(code->definitions, code->definitions.count + header.words);
    memcpy(code->definitions.items + code->definitions.count, note, header.words * sizeof *note);
    code->definitions.count += header.words;
    return OUTCOME_DONE;
}

/* Most pieces that are translated never run, so they are decoded only now. */
static enum outcome decode_definition(struct code *code, const uint64_t *note, uint32_t *out)
{
    union definition definition = {.detail = (union note){.word = note[0]}.detail};
    const uint8_t *bytes = (const uint8_t *)(note + 2);
    struct member members[MAX_PIECE_MEMBERS];
    struct piece piece = {.probes = definition.probes};
    unsigned word = 1;
    for (size_t at = 0; at < definition.size; at += members[piece.members++].length) {
        struct x86_instruction is;
        if (piece.members == MAX_PIECE_MEMBERS ||
            !x86_decode(bytes + at, definition.size - at, &is))
            return OUTCOME_MALFORMED;
        enum x86_kind kind = x86_classify(&is);
        struct member *member = &members[piece.members];
        unsigned probes = definition.probes;
        if (at + is.length < definition.size)
            probes &= PROBE_ADDRESSES | PROBE_PREDICATES;
        *member = (struct member){.pc = note[1] + at,
                                  .values = noted_values(&is, kind, probes),
                                  .form = NOT_FOUND,
                                  .length = is.length,
                                  .is_atomic = x86_is_atomic(&is),
                                  .word = word};
        word += words_before(member->values, VALUE_COUNT);
        if (word > MAX_NOTE_WORDS)
            return OUTCOME_MALFORMED;
        if (piece.probes & PROBE_ADDRESSES && !code->skips_forms &&
            (x86_operand_bound(&is) || x86_implicit_access(&is))) {
            member->form = forms_find(code->forms, bytes + at, &is);
            if (member->form == NOT_FOUND)
                return OUTCOME_NEEDS_FORM;
        }
        member->instruction = intern_instruction(code, member->pc, bytes + at, is.length, kind);
    }
    piece.retired = piece.members;
    return piece.members ? intern_piece(code, piece, members, out) : OUTCOME_MALFORMED;
}

enum outcome code_resolve(struct code *code, size_t number, uint32_t *out)
{
    if (number >= code->slots.count)
        return OUTCOME_MALFORMED;
    struct definition_slot *slot = &code->slots.items[number];
    if (slot->piece == NOT_FOUND) {
        const uint64_t *note = code->definitions.items + code->definition_offsets.items[number];
        enum outcome outcome = decode_definition(code, note, out);
        if (outcome != OUTCOME_DONE)
            return outcome;
        const struct piece *piece = &code->pieces.items[*out];
        bool has_clock = piece->probes & PROBE_CLOCK;
        code->has_clocks |= has_clock;
        *slot = (struct definition_slot){*out, piece->is_irregular ? NOT_COMMON : piece->words,
                                         piece->retired, has_clock};
    }
    *out = slot->piece;
    return OUTCOME_DONE;
}

enum outcome code_cut(struct code *code, uint32_t whole, uint64_t pc, bool midway, uint32_t *out)
{
    const struct piece *original = &code->pieces.items[whole];
    struct member members[MAX_PIECE_MEMBERS];
    memcpy(members, piece_members(code, original), original->members * sizeof *members);
    struct piece piece = {.probes = original->probes};
    while (piece.retired < original->members && members[piece.retired].pc != pc)
        piece.retired++;
    piece.members = lesser(piece.retired + midway, original->members);
    *out = NOT_FOUND;
    return piece.members ? intern_piece(code, piece, members, out) : OUTCOME_DONE;
}
