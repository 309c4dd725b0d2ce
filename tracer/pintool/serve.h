#pragma once

#include <stdint.h>

/* Calls the callbacks that were waiting for the present thread's next instruction, at `pc`. */
void serve_catch_up(uint64_t pc);
