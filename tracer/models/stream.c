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

enum outcome stream_read_note(struct code *code, struct reading *reading)
{
    union note header = {.word = ((const volatile uint64_t *)reading->words)[reading->offset]};
    if (!header.words || header.words > reading->word_count - reading->offset ||
        header.kind >= COUNT_OF(readers))
        return OUTCOME_MALFORMED;
    enum outcome outcome = readers[header.kind](code, reading, header);
    if (outcome != OUTCOME_DONE)
        return outcome;
    reading->offset += header.words;
    bool is_last = reading->offset == reading->word_count;
    return is_last && !is_in_bounds(reading) ? OUTCOME_MALFORMED : OUTCOME_DONE;
}

struct table {
    const struct piece *pieces;
    const uint64_t *words;
    struct run *end;
    uint64_t instructions, accesses;
};

INLINE bool tabulate(void *state, size_t piece, const uint64_t *note, int64_t end_position)
{
    struct table *table = state;
    *table->end++ =
        (struct run){piece, note - table->words, end_position - table->pieces[piece].retired};
    table->instructions += table->pieces[piece].retired;
    table->accesses += table->pieces[piece].access_count;
    return true;
}

enum outcome stream_read(struct code *code, struct reading *reading)
{
    enum outcome outcome = OUTCOME_DONE;
    while (outcome == OUTCOME_DONE && reading->offset < reading->word_count) {
        struct table table = {code->pieces.items, reading->words,
                              reading->runs + reading->run_count, 0, 0};
        if (code->has_clocks)
            stream_skim(code, reading, true, tabulate, &table);
        else
            stream_skim(code, reading, false, tabulate, &table);
        reading->run_count = table.end - reading->runs;
        reading->instruction_count += table.instructions;
        reading->access_count += table.accesses;
        outcome = stream_read_note(code, reading);
    }
    return outcome;
}

void stream_select(const struct code *code, const struct reading *from, const uint64_t *edges,
                   size_t edge_count, struct reading *to)
{
    for (size_t i = 0; i < from->run_count; i++)
        if (lies_within(code->ends.items[from->runs[i].piece].pc, edges, edge_count))
            add_run(code, to, from->runs[i]);
}
