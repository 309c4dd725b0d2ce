/* What the parts of the detector share. */
#pragma once

#include "models/races/races.h"

enum { SITE_CACHE = 1 << 13, PLACE_CACHE = 1 << 12 };

struct frame {
    uint32_t stack;      /* the calls that lead here */
    uint32_t call_stack; /* the same, without the last tail call */
    bool has_operation, is_from_program, is_from_system, is_muted;
    bool has_jumped; /* it has made a tail call, and ends when that returns */
};

/* A call that has a rule. */
struct operation {
    struct rule rule;
    uint64_t function, arguments[ARGUMENTS];
    uint64_t saved;                /* by its action, from the entry to the return */
    uint64_t reach, lowest, after; /* for LENGTH_STORED */
    uint32_t stack;
    bool is_from_program;
};

struct thread {
    vector_clock clock;
    uint64_t since; /* the position after its last release */
    uint64_t after; /* the position after the last thing that it did */
    uint64_t handle;
    uint64_t team; /* of OpenMP */
    VECTOR(struct frame) frames;
    VECTOR(struct operation) operations;
    struct frame left; /* by a tail call */
    uint16_t number;
    bool has_ended;
};

/* An instruction's access, or a library function's. */
struct site {
    uint64_t pc, size;
};

struct stack_node {
    uint64_t pc;
    uint32_t parent, folded;
};

/* The kinds of objects that have no address. */
enum topic {
    TOPIC_CHANNEL,
    TOPIC_RULE,
    TOPIC_BARRIER,
    TOPIC_TEAM_START,
    TOPIC_TEAM_END,
    TOPIC_TEAM_BARRIER,
    TOPIC_TASK_START,
    TOPIC_TASK_END,
    TOPIC_DEPENDENT_END,
    TOPIC_INDEPENDENT,
};

struct named_sync {
    enum topic topic;
    uint64_t key;
    struct sync sync;
};

struct races {
    struct shadow shadow;
    struct code_map code;
    uint64_t now; /* the position of the last instruction that was seen */
    VECTOR(struct thread *) threads;
    size_t live_threads;
    VECTOR(struct site) sites;
    VECTOR(struct stack_node) stacks;
    VECTOR(struct named_sync) syncs;
    VECTOR(struct finding) findings;
    struct index site_index, stack_index, sync_index, finding_index;
    struct cached_site {
        uint64_t pc;
        uint32_t size, site; /* NOT_FOUND if it is not the program's */
    } site_cache[SITE_CACHE];
    struct place {
        uint64_t pc;
        const struct rule *rule;
        enum zone zone;
    } place_cache[PLACE_CACHE];
};

/* places.c */
struct place place_at(struct races *races, uint64_t pc);
uint32_t site_of(struct races *races, uint64_t pc, uint64_t size);
uint32_t stack_with(struct races *races, uint32_t parent, uint64_t pc);

/* threads.c. A named object stays where it is only until the next is made. */
struct sync *sync_find(struct races *races, enum topic topic, uint64_t key); /* or NULL */
struct sync *sync_named(struct races *races, enum topic topic, uint64_t key);
void thread_release(const struct races *races, struct thread *thread, vector_clock *clock);

static inline void thread_acquire(struct thread *thread, const vector_clock *clock)
{
    clock_join(&thread->clock, clock);
}

/* check.c */
/* Checks the rows before a position. Returns false if it needs a verdict first. */
bool check_rows(struct races *races, struct thread *thread, struct access_rows *rows, uint64_t end);
/* With `is_sparse`, pages that have never been touched are left out. */
void check_range(struct races *races, struct thread *thread, struct mark mark, uint64_t start,
                 uint64_t size, bool is_sparse);
/* Makes these bytes of one word an atomic variable, if they are not yet. */
struct sync *sync_at(struct races *races, uint64_t address, uint64_t size, bool adopts_store);

/* findings.c */
struct finding *finding_for(struct races *races, uint64_t address, struct mark earlier,
                            struct mark later);

/* Until its variable is known, each further address would make another. */
static inline bool finding_is_open(const struct races *races)
{
    size_t count = races->findings.count;
    return count && races->findings.items[count - 1].verdict == VERDICT_OPEN;
}

/* actions.c. `result` is NULL if the function is left in another way than by returning. */
void operation_begin(struct races *races, struct thread *thread, struct operation *operation);
void operation_end(struct races *races, struct thread *thread, struct operation *operation,
                   const uint64_t *result);
/* The rule for a function of the program that a library calls, or NULL. */
const struct rule *rule_for_callback(struct races *races, const struct thread *thread,
                                     uint64_t function, uint64_t argument);

/* effects.c: what the libraries' functions do to memory */
struct step {
    struct races *races;
    struct thread *thread;
    struct operation *operation;
    uint64_t result;
};

void effect_allocate(const struct step *step);
void effect_free(const struct step *step);
void effect_before(const struct step *step);
void effect_after(const struct step *step);
void effect_observe(struct operation *operation, uint64_t address, uint64_t size, bool is_write);

static inline uint64_t operand(const struct operation *operation, unsigned number, uint64_t absent)
{
    return number < ARGUMENTS ? operation->arguments[number] : absent;
}

static inline struct operation *innermost_operation(const struct thread *thread)
{
    size_t count = thread->operations.count;
    return count ? &thread->operations.items[count - 1] : NULL;
}

/* A thread always has one, which stands for whatever lies outside its first call. */
static inline struct frame *innermost_frame(const struct thread *thread)
{
    return &thread->frames.items[thread->frames.count - 1];
}
