/* What the recorder does by the clock. */
#pragma once

#include "recorder/task.h"

void chores_while_waiting(void);
/* When no thread runs, and no call is half-way through changing a mapped file. */
void chores_before_run(struct task *task);
void chores_between_turns(void);
