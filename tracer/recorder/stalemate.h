/* Notices when no recorded thread can ever go on. */
#pragma once

#include "recorder/task.h"

/* Whether the program has ever set a timer that sends a signal, which could wake it. */
extern bool stalemate_has_timers;

/* For each system call, before it begins. */
void stalemate_note_call(const struct call *call);

/* For each tick of the clock. True once every thread has waited for the others for some ticks. */
bool stalemate_is_reached(void);
