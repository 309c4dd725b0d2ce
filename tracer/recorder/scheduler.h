/*
 * Of the threads that share memory, one runs at a time (groups.h). Its turn ends when it has used
 * its slice of instructions, spins, or blocks in the kernel. The order in which turns end is the
 * order of the log. Under chaos, or with a slice of the user's, one thread runs in all.
 */
#pragma once

#include "recorder/task.h"

/* `slice` is the mean length of a turn, or 0 for the default. */
void scheduler_configure(uint64_t slice, bool logs_time);

/* Returns when every process has ended. */
void scheduler_run(void);

bool scheduler_has_other_work(const struct task *task);
