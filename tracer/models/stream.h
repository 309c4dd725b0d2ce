/* Checks a stream of notes, and reduces it to runs. */
#pragma once

#include "models/code.h"

/* How far ahead a loop asks for the stream, which is too large to stay in a near cache. */
enum { PREFETCHED_WORDS = 128 };

/* Reading can be resumed, once the form that it needs has been added. */
struct reading {
    const uint64_t *words;
    uint64_t word_count;
    struct run *runs; /* with room for one for each word */
    uint64_t offset, run_count;
    uint64_t instruction_count, access_count;
    int64_t position;
    int64_t first_position, last_position; /* no run lies outside these */
};

EXPORT enum outcome stream_read(struct code *code, struct reading *reading);

/*
 * A model that is the stream's only reader can do without the table of runs, and is then much
 * quicker. It takes turns with these two until the stream ends. The second adds at most one run.
 */
enum outcome stream_read_note(struct code *code, struct reading *reading);

typedef bool run_taker(void *state, size_t piece, const uint64_t *note, int64_t end_position);

/*
 * Gives `take` the whole runs of known, regular pieces, which nearly all notes are, until it
 * refuses one. A run that another kind of note follows is left, since that may cut it.
 */
INLINE void stream_skim(const struct code *code, struct reading *reading, bool has_clocks,
                        run_taker *take, void *state)
{
    const struct definition_slot *slots = code->slots.items;
    const uint64_t *note = reading->words + reading->offset;
    const uint64_t *end = reading->words + reading->word_count;
    size_t slot_count = code->slots.count;
    uint64_t position = reading->position;
    uint32_t header = *(const volatile uint64_t *)note;
    /* Any other kind makes the number too large. */
    while (header >> 8 < slot_count) {
        const struct definition_slot *slot = &slots[header >> 8];
        const uint64_t *next = note + (uint8_t)header;
        if ((uint8_t)header != slot->words || next >= end)
            break;
        /* Another processor has just written the stream. */
        __builtin_prefetch(next + PREFETCHED_WORDS);
        header = *(const volatile uint64_t *)next;
        uint64_t after = position + slot->retired;
        if (has_clocks)
            after += (uint32_t)((*note >> 32) - position) & -(uint32_t)slot->has_clock;
        if (header >> 8 >= slot_count || !take(state, slot->piece, note, (int64_t)after))
            break;
        position = after;
        note = next;
    }
    reading->offset = note - reading->words;
    reading->position = (int64_t)position;
}

/* Copies the runs that lie in the ranges, given as sorted starts and ends, to `to->runs`. */
EXPORT void stream_select(const struct code *code, const struct reading *from,
                          const uint64_t *edges, size_t edge_count, struct reading *to);
