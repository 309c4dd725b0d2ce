#include "recorder/random.h"

static uint64_t state;

void random_seed(uint64_t seed)
{
    state = seed;
}

/* SplitMix64. */
uint64_t random_below(uint64_t limit)
{
    uint64_t value = state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return (value ^ value >> 31) % limit;
}

bool random_chance(unsigned percent)
{
    return random_below(100) < percent;
}

uint64_t random_scale(uint64_t limit)
{
    uint64_t least = 1ULL << random_below(64 - __builtin_clzll(limit));
    uint64_t value = least + random_below(least);
    return value < limit ? value : limit;
}
