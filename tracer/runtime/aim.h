/* Ends a slice at an instruction where another thread is likely to make a difference. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum aim_kind {
    AIM_NONE,
    AIM_ATOMIC,
    AIM_DATA,     /* an access to anything but the thread's own stack and variables */
    AIM_OWN_DATA, /* the same, by the executable and not by a library */
};

/* Once the slice is used, the thread goes on by single steps. */
struct aim {
    uint64_t own_start, own_end;
    uint32_t targets; /* still to come; it stops at the last */
    uint32_t reach;   /* steps before it gives up */
    uint8_t kind;
    bool after; /* the last target runs too */
};

/* Whether the instruction at rip is to run. If so, it has been accounted for. */
bool aim_allows_step(struct aim *aim) __attribute__((visibility("hidden")));

static inline bool aim_is_open(const struct aim *aim)
{
    return aim->targets && aim->reach;
}
