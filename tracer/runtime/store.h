/* The contents of the code cache: generated code, and the tables that lead into and out of it. */
#pragma once

#include "runtime/support.h"
#include "x86/emit.h"

#pragma GCC visibility push(hidden)

/* Code that runs often, and the stubs that leave the cache. */
extern struct emitter hot, cold;

/* Such code must go when the program turns on alignment checks, as the JVM does for a moment. */
extern bool store_has_unaligned_loads;

/* The place just after the latest reload of rcx, unless a trace begins there. */
extern const uint8_t *store_after_unspill;

/* Goes up with each flush. */
extern size_t store_generation;

enum entry {
    ENTRY_DIRECT,
    ENTRY_CALL,     /* just after a real call, with the program's return address in rcx */
    ENTRY_INDIRECT, /* found through indirect_table, not through `store_find` */
    ENTRY_STEP,     /* runs one instruction and leaves */
    ENTRY_INPUT,    /* likewise, and really runs an X86_CPUID or X86_INPUT */
};

struct trace {
    uint64_t pc;
    uint32_t code;
    uint32_t first_code; /* a retired trace jumps here, and this to its newest translation */
    uint32_t next, next_in_page;
    int16_t potential; /* see clock.h */
    uint8_t entry;
    bool retired;
};

enum exit_kind {
    EXIT_DISPATCH,  /* go on at pc */
    EXIT_LINK,      /* likewise, and point `branch` there for next time */
    EXIT_LINK_CALL, /* likewise, for a call */
    EXIT_EXPIRED,   /* go on at pc; the clock ran out at `origin` */
    EXIT_STEP,      /* go on at pc with a single step, for a trigger at `origin` */
    EXIT_AIM,       /* stop before pc; see aim.h */
    EXIT_TARGET,    /* go on at target_slot */
    EXIT_EMULATE,   /* the instruction at pc never runs from the cache */
    EXIT_STALE,     /* the bytes at pc are no longer those that `trace` was made from */
};

struct exit {
    uint64_t pc;
    union {
        uint32_t branch;
        uint32_t trace;
        uint32_t origin; /* of an exit before the instruction at pc: the code that it left */
    };
    int16_t count; /* see clock.h */
    uint8_t kind;
};

/* A place in generated code where one of the program's instructions can fault. */
struct site {
    uint64_t pc;
    uint32_t code;
    int16_t count;
    uint8_t spilled; /* the register whose value is in spill_slot, or NO_REGISTER */
    bool verbatim;   /* instructions follow that have their original lengths */
};

static inline uint32_t low_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

static inline void *from_low_address(uint32_t address)
{
    return (void *)(uintptr_t)address;
}

/* Empties the cache; also sets it up. */
void store_flush(void);
/* Calls `advise` for the memory that gains from huge pages. */
void store_offer_huge_areas(void (*advise)(uintptr_t start, size_t size));
/* Whether a few more traces surely fit. */
bool store_has_room(void);

/*
 * Flushes now and then, so that what still runs is laid out anew, close together and along the ways
 * that it goes by now. The wait grows, and keeps translating a small part of the time.
 */
void store_age(uint64_t instructions_run);

/* May return a retired trace. */
struct trace *store_find(uint64_t pc, enum entry entry);
/* Starts a trace, or the next translation of a retired one, at `hot`. */
struct trace *store_begin(uint64_t pc, enum entry entry, int potential, bool retirable);
void store_retire(struct trace *trace);
void store_retire_range(uint64_t start, uint64_t end);

/* Emits, at `cold`, code that leaves the cache by a copy of `exit`, and returns that copy. */
struct exit *store_add_exit(struct exit exit);

void store_add_site(struct site site);
/* Fills in the program's state at a fault in generated code; false if there is none. */
bool store_locate(uint64_t code, struct site *out);

#pragma GCC visibility pop
