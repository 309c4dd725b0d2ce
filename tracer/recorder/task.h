/* The threads and processes being recorded. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "recorder/call.h"
#include "recorder/space.h"
#include "runtime/aim.h"

enum phase {
    PHASE_READY,       /* stopped; when resumed it enters the runtime */
    PHASE_RUNNING,     /* in the cache, so that `registers` is out of date */
    PHASE_ENTRY,       /* stopped at the entry of a call that must wait its turn */
    PHASE_CALL,        /* in the kernel */
    PHASE_INTERRUPTED, /* between a signal's interrupting a call and the call's restart or end */
    PHASE_DOOMED,      /* killed, but not yet seen at its exit stop */
    PHASE_EXITING,     /* past its exit stop */
};

struct process {
    pid_t pid;
    struct space *space;
    char name[16];
    uint64_t ignored_signals;   /* 0 if they must be looked up again */
    uint64_t error_descriptors; /* a bit for each that is a copy of the first standard error */
    bool dumpable;              /* as the program believes; it really always is */
    bool death_logged;          /* whether the signal that killed it is */
    bool has_alarm, has_timer;  /* that may yet send a signal */
    bool lost_track;            /* it died in a way that hides its last writes */
};

struct seccomp_filter;

enum { MAX_HELD_SIGNALS = 8 };

struct task {
    pid_t tid;
    struct process *process;
    enum phase phase;
    struct registers registers; /* the program's, not the runtime's */
    uint64_t unlogged;          /* instructions since its last step */
    uint64_t slice;             /* instructions left in its turn */
    uint64_t last_turn;         /* its number */
    uint64_t resumed_at;
    bool owes_progress; /* it was running at a tick */
    struct aim aim;     /* and where it may end sooner */
    struct {
        int64_t priority;
        uint64_t held_until;
        unsigned calm_slices, calls, young_calls;
        bool is_calm, minds_only_calls, call_is_put_off, has_called, has_created, has_ever_created;
    } chaos;

    bool has_status; /* from waitpid, not yet acted on */
    int status;
    bool stopped_by_job_control;
    bool dead;

    struct call call;
    uint64_t recent_buffers[KNOWN_RANGES]; /* of calls that could have been buffered */
    uint64_t clear_tid_address, robust_list;
    const struct seccomp_filter *filter;
    bool no_new_privileges; /* as the program believes; it really always is set */

    /* Signals that came in the middle of generated code, and the mask from before the first. */
    siginfo_t held[MAX_HELD_SIGNALS];
    size_t held_count;
    uint64_t program_mask;
    siginfo_t fault;
    uint64_t faulting_code; /* in the cache */
    siginfo_t passed;       /* the latest signal that had no handler */
    int resume_signal;
    bool just_returned; /* from a handler, and has not run since */
};

typedef VECTOR(struct task *) task_vector;
extern task_vector tasks;

struct process *process_create(pid_t pid, struct space *space);
struct task *task_create(pid_t tid, struct process *process);
void task_destroy(struct task *task);

/* Any task that is not yet reaped. */
struct task *task_find(pid_t tid);
/* A task through which the space can be read and steps applied to it, or NULL. */
struct task *task_in_space(const struct space *space);

static inline struct space *space_of(const struct task *task)
{
    return task->process->space;
}

static inline bool task_is_alive(const struct task *task)
{
    return task->phase < PHASE_DOOMED && !task->dead;
}
