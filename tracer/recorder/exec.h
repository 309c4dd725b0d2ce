#pragma once

#include "recorder/task.h"

/* At the stop that follows a successful exec: logs the new image, and puts the runtime in it. */
void exec_adopt(struct task *task);

/* After the limit on the stack's size may have been raised. */
void exec_extend_stack(struct process *process);
