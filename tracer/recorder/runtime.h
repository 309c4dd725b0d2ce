/* The recorder's handle on the runtime in each address space. */
#pragma once

#include "recorder/task.h"

/* What every runtime is told; to be filled in before the first is injected. */
extern struct settings runtime_settings;

/* Reads the image that lies beside the recorder. */
void runtime_load(void);
const struct runtime_header *runtime_header(void);

/* Puts the runtime into a process that has just come out of exec. Returns its base. */
uint64_t runtime_inject(struct task *task);

static inline uint64_t runtime_resume_address(const struct space *space)
{
    return space->runtime_base + runtime_header()->resume;
}

#define CONTEXT_ADDRESS(space, member)                                                             \
    ((space)->runtime_base + runtime_header()->context + offsetof(struct context, member))

/*
 * Makes a system call in the task, unknown to the program, and leaves the task as it found it: at
 * the entry of a call if `at_entry`, or else at the exit of one.
 */
long runtime_remote_syscall(struct task *task, bool at_entry, long number,
                            const uint64_t arguments[6]);

/* Ends the recording if the program is about to change the runtime's pages. */
void runtime_defend(const struct task *task, uint64_t start, uint64_t size);
