/* What the recorder does by the clock, and when it is sent a signal. */
#pragma once

#include <sys/types.h>

/* After the program is forked, so that it inherits none of this. */
void chores_set_up(pid_t first_process);

void chores_while_waiting(void);
void chores_between_turns(void);
void chores_note_death(pid_t pid);
