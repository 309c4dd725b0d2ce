#pragma once

#include "recorder/task.h"

/* Starts the program under ptrace and seccomp. Its task is left with the report of its exec. */
struct task *launch(char **arguments);
