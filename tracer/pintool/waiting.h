/* Waiting for a word that another thread of the tool changes. */
#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "pinball/threads.h"

#define FOR_EVER UINT32_MAX

static inline uint32_t load_word(const uint32_t *word)
{
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static inline uint64_t milliseconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static inline uint64_t deadline_after(uint32_t milliseconds)
{
    return milliseconds == FOR_EVER ? UINT64_MAX : milliseconds_now() + milliseconds;
}

/*
 * Waits while the state is `seen`, but only briefly, so that the caller can notice that nobody is
 * left to change it. False once the deadline has passed.
 */
static inline bool wait_a_while(struct pinball_lock *lock, uint32_t seen, uint64_t deadline)
{
    enum { LONGEST_WAIT = 100 };
    uint64_t now = milliseconds_now();
    if (now >= deadline)
        return false;
    long wait = deadline - now < LONGEST_WAIT ? (long)(deadline - now) : LONGEST_WAIT;
    struct timespec timeout = {0, wait * 1000000};
    __atomic_add_fetch(&lock->waiters, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &lock->state, FUTEX_WAIT_PRIVATE, seen, &timeout);
    __atomic_sub_fetch(&lock->waiters, 1, __ATOMIC_SEQ_CST);
    return true;
}

static inline void wake_waiters(struct pinball_lock *lock)
{
    if (load_word(&lock->waiters))
        syscall(SYS_futex, &lock->state, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static inline void set_state(struct pinball_lock *lock, uint32_t state)
{
    __atomic_store_n(&lock->state, state, __ATOMIC_SEQ_CST);
    wake_waiters(lock);
}
