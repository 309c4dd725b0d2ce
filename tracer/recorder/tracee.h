/*
 * ptrace, and the memory of a traced thread.
 *
 * SIGKILL can take a stopped thread away at any moment. A function here that finds its thread gone
 * does not return: it marks the thread as doomed and jumps to `tracee_lost`, which the scheduler
 * sets. So callers hold nothing that must be freed across these calls.
 */
#pragma once

#include <setjmp.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "recorder/task.h"

enum { CODE_SEGMENT_64 = 0x33 };

extern jmp_buf tracee_lost;

_Noreturn void tracee_give_up(struct task *task);

void tracee_resume(struct task *task, int request, int signal);
void tracee_get_registers(struct task *task, struct user_regs_struct *out);
void tracee_set_registers(struct task *task, const struct user_regs_struct *registers);
/* Copies between the kernel's layout and ours. */
void registers_from_kernel(const struct user_regs_struct *kernel, struct registers *out);
void registers_to_kernel(const struct registers *registers, struct user_regs_struct *out);
void arguments_to_kernel(const uint64_t arguments[6], struct user_regs_struct *out);
/* Makes the thread enter the runtime when it is next resumed. */
void tracee_aim_at_runtime(struct task *task, struct user_regs_struct *registers);
/* At the entry of a system call: the kernel will not run it. */
void tracee_skip_syscall(struct task *task);

struct xstate;
/* Returns the components filled in. */
uint64_t tracee_get_vector_state(struct task *task, struct xstate *out);

uint64_t tracee_get_mask(struct task *task);
void tracee_set_mask(struct task *task, uint64_t mask);
void tracee_get_siginfo(struct task *task, siginfo_t *out);
void tracee_set_siginfo(struct task *task, const siginfo_t *info);
unsigned long tracee_event_message(struct task *task);

/* These respect page protections, always return, and say how many bytes they moved. */
size_t tracee_read(const struct task *task, uint64_t address, void *out, size_t size);
size_t tracee_write(const struct task *task, uint64_t address, const void *bytes, size_t size);

#define tracee_read_value(task, address, out)                                                      \
    (tracee_read(task, address, out, sizeof *(out)) == sizeof *(out))

/* For memory that is there unless the thread is gone. */
void tracee_must_read(struct task *task, uint64_t address, void *out, size_t size);
void tracee_must_write(struct task *task, uint64_t address, const void *bytes, size_t size);

/* These ignore page protections. */
size_t tracee_force_read(const struct task *task, uint64_t address, void *out, size_t size);
void tracee_force_write(struct task *task, uint64_t address, const void *bytes, size_t size);

static inline uint64_t signal_bit(int signal)
{
    return 1ULL << (signal - 1);
}
