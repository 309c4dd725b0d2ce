/* The recorder's choices, which follow from one seed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void random_seed(uint64_t seed);
uint64_t random_below(uint64_t limit);
bool random_chance(unsigned percent);
/* From 1 to `limit`, with each power of two as likely as the next. */
uint64_t random_scale(uint64_t limit);
