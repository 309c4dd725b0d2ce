/*
 * Signals. The kernel does the delivering, but only where the program has a state to show it:
 * a signal that comes in the middle of generated code is held until the runtime stops. The frame
 * that the kernel then builds is logged like any other write.
 */
#pragma once

#include "recorder/task.h"

/* The reactions to reports. */
void signals_on_signal(struct task *task);
void signals_on_job_control(struct task *task);

/* Delivers the first signal that a ready task holds. */
void signals_release_held(struct task *task);

/* Each makes a task that is at the runtime's trap hold a signal. */
void signals_raise_fault(struct task *task); /* `task->fault` */
void signals_force(struct task *task, const siginfo_t *info, bool fatal);
/* Lets the processor try the instruction at rip; false if that does not fault. */
bool signals_provoke_fault(struct task *task);

/* Those that the task's process ignores, by choice or by default. */
uint64_t signals_ignored(struct task *task);

void signals_log(struct task *task, const siginfo_t *info, bool fatal);
