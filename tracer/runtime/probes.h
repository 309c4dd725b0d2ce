/*
 * Probes: code that the cache adds to the program's, to say what runs (instrument.c) and to stop
 * where it is asked to (triggers.c). A recording has none.
 *
 * They leave the program's registers and memory alone, and its flags unless these are dead. The
 * clock bounds how far code runs, so generated code never checks for room in the stream.
 */
#pragma once

#include "runtime/guide.h"
#include "runtime/notes.h"
#include "runtime/plan.h"

#pragma GCC visibility push(hidden)

enum {
    MAX_ZONES = 1 << 12,
    MAX_BREAKPOINTS = 1 << 14,
    MAX_WATCHES = 1 << 12,
    FILTER_SIZE = 1 << 16,
    FILTER_MARGIN = 64,
    ANY_RETURN = 1,
    START_FILTER_ORDER = 19,
    START_FILTER_HASHES = 3,
};

/* What the host asks for. Unless a field says otherwise, a change needs `probes_restart`. */
struct probe_settings {
    uint64_t probes;   /* enum probe */
    uint64_t has_gaps; /* whether some code runs without being noted */
    uint64_t zone_count, breakpoint_count, watch_count;
    /* Sorted; the first starts at 0. No piece spans two, and only probed ones note or count. */
    struct zone {
        uint64_t start, probed;
    } zones[MAX_ZONES];
    uint64_t breakpoints[MAX_BREAKPOINTS]; /* sorted */

    /* The rest can change at any stop. */
    struct watch {
        uint64_t start, end, reads;
    } watches[MAX_WATCHES];
    /*
     * Not 0 for each watched address and the FILTER_MARGIN before it. One is indexed by the low 16
     * bits, and the other by the next 16, with their bytes swapped.
     */
    uint8_t fine_filter[FILTER_SIZE], coarse_filter[FILTER_SIZE];
    /* By the low bits of rsp: the rsp at which a `ret` stops, or ANY_RETURN, or 0. */
    uint64_t returns[FILTER_SIZE];
    /* A Bloom filter of where functions start. A jump to one can be a tail call. */
    uint8_t start_filter[(1 << START_FILTER_ORDER) / 8];
};

/* The reasons for a STOP_PROBE. */
enum hit {
    HIT_FULL = 1 << 0,       /* the stream needs `probes_set_stream` */
    HIT_EXHAUSTED = 1 << 1,  /* the numbers of pieces have run out, and need `probes_restart` */
    HIT_BREAKPOINT = 1 << 2, /* before the instruction */
    HIT_RETURN = 1 << 3,     /* before the `ret` */
    HIT_REACH = 1 << 4,      /* before an instruction that may touch `watched_reach` */
    HIT_REACHED = 1 << 5,    /* after it; the last run in the stream has its addresses */
    HIT_CALL = 1 << 6,       /* before a call that takes the place of one whose return is awaited */
    HIT_NEW_CODE = 1 << 7,   /* before code that the guide has yet to see */
};

struct span {
    uint64_t start, end;
};

extern unsigned active_probes, hits;
extern const struct probe_settings *probe_settings;
extern struct span watched_reach;
/* Whether rdfsbase works. If not, the program cannot change the bases, and `guest` has them. */
extern bool has_base_instructions;

/* Flushes the cache, and numbers pieces from 0 again. `counters` has one for each. */
void probes_restart(const struct probe_settings *settings, uint32_t *counters);
/* Notes go here from now on. It is full from `enough` words on. */
void probes_set_stream(uint64_t *words, size_t capacity, size_t enough);
size_t probes_stream_words(void);

/* For the dispatcher. Returns the hits that keep anything from running. */
unsigned notes_check_room(void);
/* Notes the position, and returns how many instructions surely fit. */
uint64_t notes_enter(uint64_t position);
/* Settles a piece that was left at `code` with `guest` before its end. */
void notes_cut(uint64_t code, bool midway);

/* For the translator: where a piece lies in the cache. Distances are from `code`. */
struct placed_piece {
    uint32_t code;
    uint16_t counted, closed, end;
    uint8_t words;                    /* that it adds to the stream */
    uint8_t borrowed : 3, helper : 3; /* counted from r8; the same if there is no helper */
    bool has_addresses : 1, is_noted : 1;
};

extern uint32_t *piece_counters;
extern uint64_t *cursor_slot, borrowed_slot, helper_slot;

/* Defines a piece that starts at `hot`. */
struct placed_piece *notes_define(const struct fetched *items, size_t count, unsigned probes);
/* Says how many words its own instructions add to the stream. */
void notes_set_words(struct placed_piece *piece, unsigned words, size_t count);
size_t notes_number(const struct placed_piece *piece);
struct state_note *notes_add_state(enum mark side);

/* The reasons to stop before the instruction at rip. */
unsigned triggers_due(void);
bool triggers_is_breakpoint(uint64_t pc);
/* Whether a range is watched. If so, sets `watched_reach`. */
bool triggers_watch(struct span range, bool is_write);
uint64_t triggers_segment_base(unsigned segment);
uint64_t triggers_operand_address(const struct fetched *item);

/* guide.c */
extern bool guide_is_asking;
/* Takes up the guide's changes, at a stop. */
void guide_consult(const struct guide *shared);
unsigned guide_marks(uint64_t pc);
bool guide_must_ask(uint64_t pc);
/* If not, control must come to `pc` by way of the dispatcher. */
bool guide_allows_link(uint64_t pc);

struct excerpted {
    uint64_t operand, stack;
};

/* For the instruction at rip, before it runs. */
struct excerpted guide_plan_excerpts(void);
void guide_note_state(enum mark side, uint64_t position, struct excerpted places);

#pragma GCC visibility pop
