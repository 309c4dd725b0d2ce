/* Trace buffers. Each thread has its own of each kind. */
#pragma once

#include "pintool/channel.h"

/* Refuses an unknown buffer. */
size_t buffers_record_size(pinball_word id);
/* Where the present thread's next record goes. */
uint8_t *buffers_next(pinball_word id);
void buffers_advance(pinball_word id);
/* Hands the tool what the present thread has left. */
void buffers_flush(pinball_word context);
