/*
 * Ends a slice at an instruction where another thread is likely to make a difference.
 *
 * While there is an aim, generated code leaves the cache before each instruction that may be a
 * target. A place counts less often the more it has run, for bugs hide in code that runs seldom.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum aim_kind {
    AIM_NONE,
    AIM_ATOMIC,
    AIM_DATA, /* also any access that is not to the thread's own stack or variables */
    AIM_OWN,  /* likewise, but only in the executable, and also its calls of libraries */
};

struct aim {
    /* These three are the same for as long as the process has its program. */
    uint64_t own_start, own_end;
    uint8_t kind;
    bool after;       /* the last target runs too */
    uint32_t targets; /* still to come */
    uint32_t reach;   /* how many more instructions it may look at */
};

#pragma GCC visibility push(hidden)

struct builder;
struct fetched;

/* The host sets this before anything is translated, or leaves it NULL. */
extern struct aim *aim;

/* For the host: to be called before the thread runs. */
void aim_prepare(void);
/* After a STOP_PROBE: whether the instruction at rip is to run. */
bool aim_allows_step(void);

void aim_emit(const struct builder *builder, const struct fetched *item);

#pragma GCC visibility pop
