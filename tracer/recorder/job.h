/* Makes the front end and the program look like one job to the shell, and to whoever signals it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * After the program is forked, so that it inherits none of this. `front_end_is_job` is false if
 * the front end is some other program that has called the Python interface.
 */
void job_set_up(pid_t first_process, bool front_end_is_job, bool end_at_deadlock,
                uint64_t grace_nanoseconds);

/* Returns whether the clock has ticked since the last call; it does a few times a second. */
bool job_poll(void);

/* Whether it waits for a moment at which no task runs, to end the recording. */
bool job_wants_stillness(void);

void job_note_death(pid_t pid);
/* After a process may have changed its group. */
void job_follow_group(void);
