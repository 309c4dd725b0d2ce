/* Images and routines. The engine knows them; this keeps what is needed often. */
#pragma once

#include "pintool/traces.h"

void images_load(pinball_word image);
void images_unload(pinball_word image, uint64_t start, uint64_t end);
void images_unload_all(void);

/* Goes up when an image comes or goes. */
extern size_t images_generation;

/* Copies code from an image's file, and returns how much there is. */
size_t images_code(uint8_t *to, uint64_t address, size_t size);
/* The page at this address is no longer as in its file. */
void images_distrust(uint64_t address);

/* The instructions of a routine, or null if it has none. */
struct trace *routine_instructions(pinball_word routine);
/* A stand-in for its first instruction, whose bytes a region may lack. */
struct ins *routine_entry(pinball_word routine);
