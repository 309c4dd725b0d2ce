/* Running a task in the code cache. */
#pragma once

#include "recorder/task.h"

/* Resumes a ready task, and waits for its next report. */
void run_resume(struct task *task);
/* The reaction to the runtime's trap. */
void run_on_trap(struct task *task);

/* Whether a running task stopped before the runtime could start on its mailbox. */
bool run_has_not_started(struct task *task);
void run_ask_for_attention(struct task *task);
/* Ends a turn that has gone on for long without a stop. */
void run_hurry(void);
/* Logs what can be known of a task that was killed while it ran. Always returns. */
void run_salvage(struct task *task);
