/* What `pinball elfie` tells the driver of an ELFie. replay/_elfie/_script.py is the twin. */
#pragma once

#include <stdint.h>

/* A script is a series of 64-bit words: an action, its operands, the next action, and so on. */
enum action {
    ACTION_RUN,     /* struct arrival: the thread runs the program until it reaches a site */
    ACTION_SET,     /* the number of a register, as in a pinball, and its value */
    ACTION_VECTORS, /* an xsave area and the components to restore, or 0 for an fxsave area */
    ACTION_COPY,    /* target, source, size */
    ACTION_SWAP,    /* likewise, so that a patch is undone by the action that made it */
    ACTION_CALL,    /* the number of a system call that changes mappings, and five arguments */
    ACTION_SPAWN,   /* a thread, which starts as a copy of this one and awaits its turn */
    ACTION_YIELD,   /* the thread that goes on with the script */
    ACTION_LEAVE,   /* likewise, and this one exits */
    ACTION_ERRANDS, /* a count, and the other threads that run their errands beside this one */
    ACTION_START,
    ACTION_WARMUP_END,
    ACTION_END,
};

#define NO_CHECKSUM UINT64_MAX

struct arrival {
    uint64_t site;
    uint64_t rip;        /* where the program stands then */
    uint64_t is_syscall; /* rcx and r11 change as the instruction would change them */
    uint64_t checksum;
    uint64_t position;
};

enum { MOST_COUNTERS = 128 };

/*
 * A run of the program while other threads run too. It lies at the start of the thread's memory,
 * which the base of GS then points to, so that shared trampolines find the thread's own variables.
 */
struct errand {
    uint64_t rax, spare, rsp, rip, registers, driver_rsp; /* for trampolines and entry.S */
    uint64_t first_rip;                                   /* or 0 to go on where it stands */
    struct arrival arrival;
    uint64_t counters[MOST_COUNTERS];
};

enum marks { MARKS_NONE, MARKS_SSC, MARKS_SNIPER, MARKS_GEM5 };

/* A site with no room for a jump faults, and the handler makes the jump. */
struct trap {
    uint64_t address, trampoline;
};

enum { THREAD_BYTES = 8192 };

struct plan {
    const uint64_t *script;
    struct thread *threads; /* THREAD_BYTES of zeros for each */
    const struct trap *traps;
    uint64_t trap_count;
    uint64_t marks;
};
