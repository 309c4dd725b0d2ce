#pragma once

#include "recorder/task.h"

/* Turns each function of the vDSO into a system call, for the kernel's data cannot be replayed. */
void vdso_patch(struct task *task, uint64_t start, uint64_t end);
