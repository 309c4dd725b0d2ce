/* One system call of the program, from its entry to the logging of its effects. */
#pragma once

#include <sys/types.h>

#include "recorder/base.h"

struct task;
struct syscall;
struct object;

enum buffer_use {
    BUFFER_INPUT,       /* only read, but it holds pointers to other buffers */
    BUFFER_WHOLE,       /* the kernel may write any part */
    BUFFER_FROM_RESULT, /* it writes as many units as the result says, across all such buffers */
};

enum { IN_ARGUMENT = -1 };

struct buffer {
    uint64_t address, size;
    enum buffer_use use;
    unsigned unit;
    int parent;    /* the buffer that holds the pointer to this one, or IN_ARGUMENT */
    size_t slot;   /* the offset of that pointer, or the number of the argument */
    uint64_t used; /* the address that the kernel is given */
    bool whole_is_mapped, has_snapshot;
    size_t snapshot; /* its earlier contents, as an offset in `snapshots` */
};

/* A word that the kernel may write when a thread ends. */
struct exit_word {
    uint64_t address;
    struct object *shared; /* NULL if the word is private */
    uint64_t offset;
};

typedef VECTOR(struct exit_word) exit_word_vector;

/* What the descriptor that a call writes to leads to, if that matters. */
struct sink {
    int stream;   /* 1 or 2 for the recording's own standard output or error */
    dev_t device; /* of a regular file */
    ino_t inode;
    bool out_of_turn;  /* it need not wait for other writers */
    bool has_slept;    /* so that others ran while the kernel wrote */
    bool has_checksum; /* of the data, from when the write fell asleep */
    uint32_t checksum;
    pid_t memory_of; /* for /proc/PID/mem */
};

struct call {
    const struct syscall *row;
    int number;
    uint64_t arguments[6];
    uint64_t kernel_arguments[6]; /* a `prepare` hook may change these */
    int64_t result;
    bool active;
    bool answered;      /* the recorder gave the result, and the kernel does not see the call */
    bool may_block;     /* other threads may run before it returns */
    bool settles;       /* but only once it sleeps, for it writes something first */
    bool reached;       /* what `call_reaches_others` said as it began */
    bool unknown;       /* a request that the tables lack; it may only fail */
    bool waits_for_all; /* it receives, and is not to return short */
    bool shielded;      /* ignored signals are blocked; `mask` is the program's own */
    uint64_t mask;
    uint64_t started;
    uint64_t futex_word; /* of a priority-inheritance lock that it waits for */
    struct sink sink;
    struct range scratch;
    VECTOR(struct buffer) buffers;
    byte_vector snapshots;
    exit_word_vector exit_words;
};

/* Logs the `syscall` instruction before which the task stopped, and leaves it in PHASE_ENTRY. */
void call_enter(struct task *task, unsigned length);
bool call_can_begin(const struct task *task);
/* Whether no task may run while it begins or ends; see groups.h. */
bool call_reaches_others(const struct task *task);

/* The reactions to reports. Each leaves the task blocked, ready, or with a new report. */
void call_begin(struct task *task);
void call_on_exit(struct task *task);
void call_on_restart(struct task *task);

/* Logs the effects and the result, and leaves the task ready. */
void call_complete(struct task *task);
/* For a call that never returns. */
void call_abandon(struct task *task);
void call_deinit(struct call *call);

static inline void call_answer(struct call *call, int64_t result)
{
    call->answered = true;
    call->result = result;
}

static inline bool call_failed(const struct call *call)
{
    return (uint64_t)call->result > -(uint64_t)PAGE_BYTES;
}
