/*
 * The point of the run that is being analysed, and the program's state there.
 *
 * The sandbox has long run on. So state comes from a note in the stream, if the instruction is
 * marked for one (runtime/guide.h), and otherwise from the engine, which brings a second replay to
 * this point.
 */
#pragma once

#include "pintool/channel.h"
#include "pintool/threads.h"
#include "pintool/traces.h"
#include "runtime/guide.h"

struct call_site {
    uint32_t piece;
    uint32_t index;          /* of the instruction in it */
    const struct call *call; /* that is being made, or null */
};

/* Each call in a passage has its own, so that one store says where it is. All else uses the first.
 */
enum { MAX_SITES = 1 << 22 };
extern struct call_site sites[MAX_SITES];

struct moment {
    const uint64_t *note; /* of the piece that runs, or null between pieces */
    uint64_t position;    /* of its first instruction */
    uint32_t site;
    uint64_t thread_number;
    uint64_t verdict;               /* of the latest If call */
    uint64_t careful_from;          /* the position from which no compiled passage may run */
    enum side side;                 /* if there is no call, or a fault */
    uint64_t iteration, iterations; /* of a repeated instruction */
    int64_t stride;                 /* of that instruction */
    struct thread *thread;
    const struct state_note *state_before; /* the latest in this stream */
    const uint64_t *stream_end;
    struct registers still; /* at SIDE_STILL */
};

extern struct moment now;

static inline struct call_site *here(void)
{
    return &sites[now.site];
}

/* What the sandbox has defined, and what its instructions access. */
extern struct code *program;

static inline const struct member *moment_member(void)
{
    return &piece_members(program, &program->pieces.items[here()->piece])[here()->index];
}

static inline uint64_t moment_value(unsigned value)
{
    return now.note[member_word(moment_member(), value)];
}

/* The address of the instruction that is being analysed, or 0. */
uint64_t moment_pc(void);

/* A question about this moment. */
struct message moment_question(enum question kind);

/* One of `struct registers`. */
uint64_t moment_register(unsigned index);

/* Returns how many bytes could be read. */
size_t moment_read(void *to, uint64_t address, size_t size);
uint64_t moment_read_word(uint64_t address);
