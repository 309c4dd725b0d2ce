/*
 * Chaos: schedules that Linux could produce, but hardly ever does.
 *
 * All that it does is to choose who runs, to end a turn between two instructions, and to hold a
 * thread back in real time; a loaded machine can do the same. No one way of choosing finds every
 * bug, so each run draws a strategy from its seed.
 */
#pragma once

#include "recorder/task.h"

extern bool chaos_is_on;

/* After `random_seed`. */
void chaos_set_up(void);

/* One of those that can go on and are not held; if all are held, NULL after a short sleep. */
struct task *chaos_choose(const task_vector *candidates);
/* Sets its slice and its aim. */
void chaos_begin_turn(struct task *task);
/* By its slice, its aim, or its spinning. */
void chaos_turn_ended(struct task *task, enum stop stop);

void chaos_task_created(struct task *creator, struct task *task);
/* Whether the turn is to end just before the `syscall` at rip. */
bool chaos_comes_before_call(struct task *task);
/* Whether it is to end now that the call has returned. */
bool chaos_comes_after_call(struct task *task);
