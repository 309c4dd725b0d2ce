/* The sandbox's dealings with the kernel. */
#pragma once

#include <asm/unistd.h>

#include "runtime/support.h"

#pragma GCC visibility push(hidden)

enum { EXIT_CLOSED = 0, EXIT_NO_ROOM = 3, EXIT_NOT_CONFINED = 4, EXIT_BROKEN = 5 };

/* Returns -errno on failure. */
long system_call(long number, long a, long b, long c, long d, long e, long f);
_Noreturn void system_exit(int status);

/* Unmaps everything but the runtime, catches faults, and installs the seccomp filter. */
void system_confine(void);

/* Makes a copy of the sandbox that is a child of the engine too. */
long system_fork(void);

/* Waits for the engine's next byte; returns how many descriptors came with it. */
size_t system_receive(int *descriptors, bool is_soon);
void system_reply(void);

/* The signal of the latest fault. */
extern int last_signal;

#pragma GCC visibility pop
