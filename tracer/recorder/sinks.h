/*
 * Writes to descriptors that a replay must know of: the recording's standard output and error,
 * files that are mapped, and /proc/PID/mem.
 */
#pragma once

#include "recorder/task.h"

/* Notes what standard output and error are; call it before opening anything. */
void sinks_set_up(void);
/* Adds what the runtime may not write to by itself. */
void sinks_describe(struct clearance *out);

void sinks_classify(struct task *task);
/* Writes to a stream take turns, so that they have one order. */
bool sinks_must_wait(const struct task *task);
/* Lets a waiting writer go if it has a signal to take, which the kernel does for it. */
void sinks_release_signalled(void);
void sinks_prepare(struct task *task);
/* When other threads are about to run during the write. */
void sinks_note_sleep(struct task *task);
void sinks_finish(struct task *task);

/* After the program has made `copy` a duplicate of `original`. */
void sinks_note_duplicate(struct task *task, unsigned original, int64_t copy);
/* After a call that changed the file behind `descriptor` in this range, or in its size. */
void sinks_file_changed(struct task *task, int descriptor, uint64_t start, uint64_t end);
/* After a write to the memory of a recorded process from outside its own code. */
void sinks_memory_changed(pid_t tid, uint64_t address, uint64_t size);
