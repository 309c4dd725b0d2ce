/* The stream of notes, and the table of the pieces in the cache. */
#include "runtime/probes.h"
#include "runtime/switch.h"

enum { RESERVE_WORDS = 16384 }; /* for two translations, and for what runs beyond its allowance */

unsigned active_probes, hits;
const struct probe_settings *probe_settings;
bool has_base_instructions;
uint32_t *piece_counters;
uint64_t *cursor_slot, borrowed_slot, helper_slot;

static struct placed_piece pieces[MAX_PIECES];
static size_t piece_count;

static struct {
    uint64_t *start, *full, *end;
    uint64_t *last_position; /* the note of it, while nothing follows */
    unsigned density;        /* the most words for each instruction */
} stream;

/* The pieces before this one have been flushed from the cache. */
static size_t first_live_piece(void)
{
    static size_t first, generation;
    if (generation != store_generation) {
        generation = store_generation;
        first = piece_count;
    }
    return first;
}

void probes_restart(const struct probe_settings *settings, uint32_t *counters)
{
    probe_settings = settings;
    active_probes = settings->probes;
    piece_counters = counters;
    piece_count = 0;
    stream.density = 1;
    clock_set_readable(settings->has_gaps);
    store_flush();
}

void probes_set_stream(uint64_t *words, size_t capacity, size_t enough)
{
    cursor_slot = stream.start = words;
    stream.end = words + capacity - RESERVE_WORDS;
    stream.full = words + lesser(enough, capacity / 2);
    stream.last_position = NULL;
}

size_t probes_stream_words(void)
{
    return cursor_slot - stream.start;
}

/* Returns the words after the header. */
static uint64_t *add_note(enum note_kind kind, size_t piece, uint32_t detail, size_t words)
{
    uint64_t *note = cursor_slot;
    *note = (union note){.words = 1 + words, .piece = piece, .kind = kind, .detail = detail}.word;
    cursor_slot += 1 + words;
    return note + 1;
}

unsigned notes_check_room(void)
{
    if (piece_count + 2 * (size_t)MAX_TRACE_LENGTH > MAX_PIECES)
        return HIT_EXHAUSTED;
    return cursor_slot >= stream.full ? HIT_FULL : 0;
}

uint64_t notes_enter(uint64_t position)
{
    if (!(active_probes & (PROBE_RUNS | PROBE_CALLS | PROBE_WRITES)))
        return UINT64_MAX;
    if (!stream.last_position || stream.last_position + 1 != cursor_slot)
        stream.last_position = add_note(NOTE_POSITION, 0, 0, 1);
    *stream.last_position = position;
    return active_probes & (PROBE_RUNS | PROBE_CALLS)
               ? (size_t)(stream.end - cursor_slot) / stream.density
               : UINT64_MAX;
}

static const struct placed_piece *find_piece(uint64_t code)
{
    size_t first = first_live_piece(), low = first, high = piece_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pieces[middle].code > code)
            high = middle;
        else
            low = middle + 1;
    }
    return low > first && code - pieces[low - 1].code < pieces[low - 1].end ? &pieces[low - 1]
                                                                            : NULL;
}

void notes_cut(uint64_t code, bool midway)
{
    const struct placed_piece *piece = active_probes ? find_piece(code) : NULL;
    if (!piece)
        return;
    unsigned cut = code - piece->code >= piece->counted ? CUT_COUNTED : 0;
    if (piece->is_noted && code - piece->code < piece->closed) {
        guest.of[R8 + piece->helper] = helper_slot;
        guest.of[R8 + piece->borrowed] = borrowed_slot;
        cursor_slot += piece->words;
        if (midway && piece->has_addresses) {
            cut |= CUT_MIDWAY;
            cursor_slot[-2] = guest.of[RSI];
            cursor_slot[-1] = guest.of[RDI];
        }
    }
    *add_note(NOTE_CUT, piece - pieces, cut, 1) = guest.of[RIP];
}

struct placed_piece *notes_define(const struct fetched *items, size_t count, unsigned probes)
{
    REQUIRE(count);
    size_t size = fetched_end(&items[count - 1]) - items[0].pc;
    union definition definition = {.size = size, .probes = probes};
    first_live_piece();
    uint64_t *note = add_note(NOTE_DEFINE, piece_count, definition.detail, 1 + (size + 7) / 8);
    note[0] = items[0].pc;
    /* The excess of each copy lands where the next thing will be written. */
    uint8_t *code = (uint8_t *)(note + 1);
    for (size_t i = 0; i < count; code += items[i++].is.length)
        __builtin_memcpy(code, items[i].bytes, sizeof items[i].bytes);
    pieces[piece_count] =
        (struct placed_piece){.code = low_address(hot.at),
                              .is_noted = probes & PROBE_RUNS,
                              .has_addresses = probes & (PROBE_ADDRESSES | PROBE_PREDICATES)};
    return &pieces[piece_count++];
}

void notes_set_words(struct placed_piece *piece, unsigned words, size_t count)
{
    piece->words = words;
    stream.density = greater(stream.density, (words + count - 1) / count);
}

size_t notes_number(const struct placed_piece *piece)
{
    return piece - pieces;
}

struct state_note *notes_add_state(enum mark side)
{
    size_t words = sizeof(struct state_note) / sizeof(uint64_t);
    return (struct state_note *)add_note(NOTE_STATE, 0, side, words);
}
