/* The recorder's side of runtime/gates.h. */
#pragma once

#include "recorder/task.h"

extern bool clearance_allows_buffering;

void clearance_fill(const struct task *task, struct clearance *out);
/* The task's call has come to the recorder. Another with the same buffer need not. */
void clearance_learn(struct task *task);
void clearance_note_lease(void);
