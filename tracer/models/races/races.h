/*
 * The race detector of one address space. replay/debug/_races/_detector.py is the twin of this
 * file.
 *
 * The program's own accesses are checked against the shadow memory. Those of the C and C++
 * libraries are not: what their functions mean is given by *rules*, so that the locks which they
 * take for themselves order nothing.
 */
#pragma once

#include "models/races/shadow.h"

/* Addresses and sizes come from the program, and are kept below this so that sums cannot wrap. */
#define ADDRESS_LIMIT (1ULL << 56)

enum zone {
    ZONE_PROGRAM,
    ZONE_LANGUAGE, /* the C++ library, which takes locks on the program's behalf */
    ZONE_SYSTEM,
};

enum action {
    ACTION_NONE,
    ACTION_LOCK,
    ACTION_UNLOCK,
    ACTION_WRITE_LOCK,
    ACTION_SHARED_UNLOCK,
    ACTION_WAIT,
    ACTION_EXCHANGE,
    ACTION_BARRIER,
    ACTION_ONCE,
    ACTION_GUARD,
    ACTION_RESET,
    ACTION_JOIN,
    ACTION_SYSCALL,
    ACTION_ALLOCATE,
    ACTION_REALLOCATE,
    ACTION_FREE,
    ACTION_MEMORY,
    ACTION_DELEGATE,
    ACTION_PARALLEL,
    ACTION_TEAM_BARRIER,
    ACTION_TASK,
    ACTION_TASK_LOOP,
    ACTION_TASK_WAIT,
    /* For the program's functions that the libraries call. */
    ACTION_ONCE_BODY,
    ACTION_PARALLEL_BODY,
    ACTION_TASK_BODY,
    ACTION_TASK_COPY,
    ACTION_COUNT,
};

enum success { SUCCESS_ALWAYS, SUCCESS_ZERO, SUCCESS_NONZERO };

/* How many bytes a function of ACTION_MEMORY touches. */
enum length {
    LENGTH_COUNT,
    LENGTH_FIRST_BYTE,
    LENGTH_RESULT,
    LENGTH_STRING,  /* the result and a terminator, up to `count` */
    LENGTH_PRINTED, /* the same for a result of type int */
    LENGTH_FOUND,   /* up to the byte that the result points to */
    LENGTH_STORED,  /* as many as it is seen to store */
};

/* An operand is the number of an argument, or else one of these. */
enum { ARGUMENTS = 6, OPERAND_NONE = 8, OPERAND_GLOBAL = 16, OPERAND_TEAM = 32 };

struct rule {
    uint8_t action, object, success;
    uint8_t count, factor; /* the size is their product */
    uint8_t length, target, source, other_source;
    bool is_for_any_caller, mutes;
};

struct code_map {
    const uint64_t *zone_starts; /* sorted, from 0 */
    const uint8_t *zones;
    uint64_t zone_count;
    const uint64_t *functions; /* sorted */
    const struct rule *rules;
    uint64_t function_count;
};

/* Columns of a MemoryBatch and a CallBatch. Feeding moves `done` on. */
struct access_rows {
    uint64_t count, done;
    const uint64_t *position, *pc, *address;
    const uint32_t *size;
    const uint8_t *is_write, *is_atomic;
};

struct column {
    const uint8_t *data;
    uint64_t stride;
};

struct call_rows {
    uint64_t count, done;
    struct column position, pc, function, is_return, kind, result, arguments[ARGUMENTS];
};

struct party {
    uint64_t pc, position, size;
    uint32_t stack;
    uint16_t thread;
    bool is_write;
};

enum verdict { VERDICT_OPEN, VERDICT_RACE, VERDICT_ATOMIC };

/* Two accesses that nothing orders, and how often the like were seen. */
struct finding {
    struct party earlier, later;
    uint64_t address, count;
    struct block block; /* with a start of 0 outside the heap */
    /* For the caller to fill in: the extent of the variable, if it is no block, and the verdict. */
    uint64_t start, end;
    uint8_t verdict;
};

struct races;
EXPORT struct races *races_create(void);
EXPORT void races_destroy(struct races *races);
/* The arrays are the caller's, and must last until the next call. */
EXPORT void races_set_code(struct races *races, const struct code_map *map);

/* Returns the thread's number, which an earlier thread may have had. `creator` can be NOT_FOUND. */
EXPORT uint32_t races_start_thread(struct races *races, uint32_t creator);
/* The handle is what the thread can be joined by. */
EXPORT void races_name_thread(struct races *races, uint32_t thread, uint64_t handle);
EXPORT void races_end_thread(struct races *races, uint32_t thread);
/* Whether one thread is left and comes after all others, so that its accesses do not matter. */
EXPORT bool races_is_alone(const struct races *races);

/* Returns false to have the verdict on a new finding, and must then be called again. */
EXPORT bool races_feed(struct races *races, uint32_t thread, struct access_rows *accesses,
                       struct call_rows *calls);
EXPORT size_t races_finding_count(const struct races *races);
EXPORT struct finding *races_finding(struct races *races, size_t number);
/* Gives the innermost call of a stack, and returns the rest. The empty stack is 0. */
EXPORT uint32_t races_unwind(const struct races *races, uint32_t stack, uint64_t *pc);

/* Synchronisation through the kernel. A channel is any number. */
EXPORT void races_send(struct races *races, uint32_t thread, uint64_t channel);
EXPORT void races_receive(struct races *races, uint32_t thread, uint64_t channel);
/* It counts only if the program asked for it, and not the C library for its own locks. */
EXPORT void races_futex(struct races *races, uint32_t thread, uint64_t pc, uint64_t address,
                        bool wakes);

EXPORT void races_forget(struct races *races, uint64_t start, uint64_t size);
/* For an allocator that the thread is about to return from, and whose result is not the block. */
EXPORT void races_allocated(struct races *races, uint32_t thread, uint64_t start, uint64_t size);
/* The OpenMP tasks with this function have no `depend` clause. */
EXPORT void races_note_independent(struct races *races, uint64_t function);
