/* The functions that a tool has registered. */
#pragma once

#include <stdbool.h>

#include "pinball/library.h"

bool callbacks_exist(enum pinball_callback kind);
void callbacks_call(enum pinball_callback kind, const pinball_word *arguments, size_t count);

#define CALL_BACK(kind, ...)                                                                       \
    callbacks_call(kind, (pinball_word[]){__VA_ARGS__},                                            \
                   sizeof((pinball_word[]){__VA_ARGS__}) / sizeof(pinball_word))

enum { REGISTER_ARGUMENTS = 6, MAX_ARGUMENTS = 32 };

/* `arguments` has MAX_ARGUMENTS words. */
pinball_word call_function(pinball_word function, const pinball_word *arguments, size_t count);
