/*
 * One thread runs the program's code at a time. Its turn ends when it has used its slice of
 * instructions, spins, or blocks in the kernel. The order of the turns is the order of the log.
 */
#pragma once

#include "recorder/task.h"

/* `slice` is the mean length of a turn, or 0 for the default. */
void scheduler_configure(uint64_t slice, bool logs_time);

/* Returns when every process has ended. */
void scheduler_run(void);

bool scheduler_has_other_work(const struct task *task);
