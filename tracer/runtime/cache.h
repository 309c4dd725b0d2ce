/*
 * The code cache: runs the program's instructions from copies, and counts them exactly.
 *
 * It is the same code in a recording and in a replay. It makes no system call, allocates nothing,
 * and leaves the program's stack, FS, GS and vector registers as they would be without it.
 *
 *     store_flush();
 *     code_map_set(text, text_end, CODE_STABLE);
 *     guest = ...;
 *     while (cache_run(limit, 0) != STOP_COUNT)
 *         ...deal with `stopped_at`, and retire it...
 *
 * Whoever hosts it must catch faults, and resume the thread at `fault_entry` (switch.h).
 */
#pragma once

#include "runtime/plan.h"
#include "runtime/switch.h"

#pragma GCC visibility push(hidden)

/* The instructions retired so far. The host may set it between runs. */
extern uint64_t instructions;

/* After STOP_SYSCALL, STOP_INPUT and STOP_UNSUPPORTED: the instruction at rip. */
extern struct fetched stopped_at;

/*
 * Runs `guest` until `instructions` is between `limit - slack` and `limit`, or until it must stop
 * for another reason. Slack makes stopping cheaper, but dead flags may then be wrong.
 */
enum stop cache_run(uint64_t limit, uint64_t slack);

/* Lets the instruction at rip stop the thread again for what it has already. */
void cache_forget_hits(void);

/* Really runs the instruction of a STOP_INPUT. Returns STOP_COUNT or STOP_FAULT. */
enum stop cache_run_input(void);

/* Retires the instruction of a STOP_SYSCALL or STOP_INPUT without running it. */
static inline void cache_retire(enum stop stop)
{
    registers_retire(&guest, stop, stopped_at.is.length);
    instructions++;
}

#pragma GCC visibility pop
