#include "models/stream.h"

#include "models/accesses.h"
#include "models/counts.h"

static void add_run(const struct code *code, struct reading *reading, struct run run)
{
    reading->runs[reading->run_count++] = run;
    reading->instruction_count += code->pieces.items[run.piece].retired;
    reading->access_count += accesses_count(code, &run, reading->words);
}

static enum outcome read_run(struct code *code, struct reading *reading, union note header)
{
    struct run run = {.offset = reading->offset};
    enum outcome outcome = code_resolve(code, header.piece, &run.piece);
    if (outcome != OUTCOME_DONE)
        return outcome;
    if (header.words != code->pieces.items[run.piece].words)
        return OUTCOME_MALFORMED;
    if (code->pieces.items[run.piece].probes & PROBE_CLOCK)
        reading->position += (uint32_t)(header.detail - reading->position);
    run.position = reading->position;

    /* The values after a cut are left over from earlier notes, and must not be looked at. */
    size_t next = reading->offset + header.words;
    union note follower = {.word = next + 2 <= reading->word_count ? reading->words[next] : 0};
    if (follower.kind == NOTE_CUT && follower.piece == header.piece)
        outcome = code_cut(code, run.piece, reading->words[next + 1], follower.detail & CUT_MIDWAY,
                           &run.piece);
    if (outcome == OUTCOME_DONE && run.piece != NOT_FOUND) {
        add_run(code, reading, run);
        reading->position += code->pieces.items[run.piece].retired;
    }
    return outcome;
}

static enum outcome read_definition(struct code *code, struct reading *reading, union note header)
{
    uint64_t note[MAX_NOTE_WORDS];
    memcpy(note, reading->words + reading->offset, header.words * sizeof *note);
    note[0] = header.word;
    return code_define(code, note);
}

/* Positions only grow from one note of them to the next, so no run needs a check of its own. */
static bool is_in_bounds(const struct reading *reading)
{
    return reading->position >= reading->first_position &&
           reading->position <= reading->last_position;
}

static enum outcome read_position(struct code *code, struct reading *reading, union note header)
{
    (void)code;
    bool was_in_bounds = is_in_bounds(reading);
    const volatile uint64_t *word = reading->words + reading->offset + header.words - 1;
    reading->position = (int64_t)*word;
    return was_in_bounds && is_in_bounds(reading) ? OUTCOME_DONE : OUTCOME_MALFORMED;
}

static enum outcome read_cut(struct code *code, struct reading *reading, union note header)
{
    uint32_t piece;
    enum outcome outcome = code_resolve(code, header.piece, &piece);
    if (outcome == OUTCOME_DONE)
        counts_correct(code, piece, reading->words[reading->offset + header.words - 1],
                       header.detail & CUT_COUNTED);
    return outcome;
}

static enum outcome (*const readers[])(struct code *, struct reading *, union note) = {
    [NOTE_RUN] = read_run,
    [NOTE_DEFINE] = read_definition,
    [NOTE_POSITION] = read_position,
    [NOTE_CUT] = read_cut,
};

/*
 * Nearly all notes are runs of known pieces. The last of a series may be cut or overrun the stream,
 * so it is given back for the general case.
 */
INLINE void read_common_runs(const struct code *code, struct reading *reading, bool has_clocks)
{
    const struct definition_slot *slots = code->slots.items, *slot = NULL;
    const volatile uint32_t *halves = (const volatile uint32_t *)reading->words;
    size_t offset = reading->offset, end = reading->word_count, slot_count = code->slots.count;
    struct run *run = reading->runs + reading->run_count;
    uint64_t position = reading->position, accesses = 0, skipped = 0;
    while (offset < end) {
        /* Any other kind makes the number too large. */
        uint32_t header = halves[2 * offset];
        size_t number = header >> 8, size = (uint8_t)header;
        if (number >= slot_count || size - 1 != slots[number].values)
            break;
        /* Another processor has just written the stream. */
        __builtin_prefetch((const uint64_t *)halves + offset + PREFETCHED_WORDS);
        slot = &slots[number];
        if (has_clocks) {
            uint32_t gap = (halves[2 * offset + 1] - position) & -(uint32_t)slot->has_clock;
            position += gap;
            skipped += gap;
        }
        *run++ = (struct run){slot->piece, offset, (int64_t)position};
        position += slot->retired;
        accesses += slot->access_count;
        offset += size;
    }
    if (slot) {
        offset = (--run)->offset;
        position -= slot->retired;
        accesses -= slot->access_count;
    }
    reading->offset = offset;
    reading->run_count = run - reading->runs;
    reading->instruction_count += position - skipped - reading->position;
    reading->access_count += accesses;
    reading->position = (int64_t)position;
}

enum outcome stream_read(struct code *code, struct reading *reading)
{
    while (reading->offset < reading->word_count) {
        if (code->has_clocks)
            read_common_runs(code, reading, true);
        else
            read_common_runs(code, reading, false);
        union note header = {.word = ((const volatile uint64_t *)reading->words)[reading->offset]};
        if (!header.words || header.words > reading->word_count - reading->offset ||
            header.kind >= COUNT_OF(readers))
            return OUTCOME_MALFORMED;
        enum outcome outcome = readers[header.kind](code, reading, header);
        if (outcome != OUTCOME_DONE)
            return outcome;
        reading->offset += header.words;
    }
    return is_in_bounds(reading) ? OUTCOME_DONE : OUTCOME_MALFORMED;
}

void stream_select(const struct code *code, const struct reading *from, const uint64_t *edges,
                   size_t edge_count, struct reading *to)
{
    for (size_t i = 0; i < from->run_count; i++)
        if (lies_within(code->ends.items[from->runs[i].piece].pc, edges, edge_count))
            add_run(code, to, from->runs[i]);
}
