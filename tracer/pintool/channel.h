/* The tool's end of protocol.h. */
#pragma once

#include "models/base.h"
#include "pinball/library.h"
#include "pintool/protocol.h"

/* What follows a message. It is valid until the next one comes. */
extern byte_vector payload;
extern int passed_descriptor;

/* Sends the question with `text`, and returns the answer. */
struct message channel_ask(struct message question, const void *text);

/* For a message after which the engine ends this process. It is safe in a signal handler. */
_Noreturn void channel_give_up(struct message message, const void *text);

_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Refuses a call from a thread that the tool has made for itself. */
void require_main_thread(void);
