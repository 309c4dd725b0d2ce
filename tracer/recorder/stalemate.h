/* Notices when no recorded thread can ever go on. */
#pragma once

#include "recorder/task.h"

static inline bool stalemate_has_timer(const struct process *process)
{
    return process->has_alarm || process->has_timer;
}

/* For each system call, before it begins. */
void stalemate_note_call(struct task *task);

/* For each tick of the clock. True once every thread has waited for the others for some ticks. */
bool stalemate_is_reached(void);
