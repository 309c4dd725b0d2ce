/* What the runtime has instead of a C library. It touches no vector register and no TLS. */
#pragma once

#include <stdbool.h>

#include "runtime/image.h"

#pragma GCC visibility push(hidden)

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

/* From the linker script. */
extern char image_start[], image_loaded_end[], lookup_start[], lookup_end[];

/* Applies the image's own relocations to a copy of it at `base`. */
void image_relocate(char *base);

/* A broken invariant ends the process with SIGILL inside the runtime, which is reported. */
#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

#pragma GCC visibility pop
