/*
 * The memory that a system call writes.
 *
 * A call that blocks while other threads run would write at a moment that no position names. So
 * the kernel is given scratch memory instead, which is copied back in the thread's next turn.
 */
#pragma once

#include "recorder/task.h"

enum { MAX_VECTOR_LENGTH = 1024 }; /* the kernel's limit on an iovec array */

/* Each returns the new buffer's index, which a null pointer or an empty buffer has too. */
int buffers_add(struct task *task, struct buffer buffer);
int buffers_add_argument(struct task *task, unsigned argument, uint64_t size);
/* An array of iovec, described by `array`, and the buffers that it points to. */
void buffers_add_vector(struct task *task, struct buffer array, enum buffer_use use);
void buffers_add_from_row(struct task *task);

void buffers_begin(struct task *task, bool redirect);
void buffers_finish(struct task *task);
void buffers_release_scratch(struct task *task);

/* Writes the output of a call that the recorder answers; returns 0 or -EFAULT. */
int buffers_answer(struct task *task, uint64_t address, const void *bytes, size_t size);
