/* The program's own seccomp filters. The kernel would apply them to the runtime's calls too, so the
 * recorder keeps and runs them itself. */
#pragma once

#include "recorder/task.h"

/* Each returns the result of the system call. */
int filter_install(struct task *task, unsigned flags, uint64_t program_address);
int filter_install_strict(struct task *task);

/* Answers the task's call if a filter forbids it. */
void filter_check(struct task *task);
