/* Running a task in the code cache. */
#pragma once

#include "recorder/task.h"

/* Resumes a ready task. With rivals, it gives up its turn when it spins. */
void run_resume(struct task *task, bool has_rivals);
/* The reaction to the runtime's trap. */
void run_on_trap(struct task *task);

/* Whether a running task stopped before the runtime could start on its mailbox. */
bool run_has_not_started(struct task *task);
void run_ask_for_attention(struct task *task);
/* Likewise, for a running task that may have died unseen. */
void run_hurry(struct task *task);
/* Logs what can be known of a task that was killed while it ran. Always returns. */
void run_salvage(struct task *task);
