/* Functions that stay as they are written, at any level of optimisation. */
#pragma once

#define FUNCTION __attribute__((noipa))

/* Keeps the call before it from becoming a jump. */
#define THEN_RETURN() __asm__ volatile("" ::: "memory")

/* The tests stop here, to compare the depth with a backtrace. */
FUNCTION void mark(void)
{
    THEN_RETURN();
}
