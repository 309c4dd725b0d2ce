/*
 * Pin's locks. All the program's threads are analysed on one real thread, in the recorded order, so
 * one of them that waited for another would wait for ever. That is refused. The tool's own threads
 * are real, and can be waited for.
 */
#include <sched.h>

#include "pintool/channel.h"
#include "pintool/waiting.h"

/* The state of a lock is a count of readers, or else EXCLUSIVE and who holds it. */
#define EXCLUSIVE (1U << 31)
#define OF_PROGRAM (1U << 30)
#define THREAD_BITS (OF_PROGRAM - 1)

static struct pinball_lock *lock_at(pinball_word address)
{
    return (struct pinball_lock *)address;
}

static uint32_t held_by_caller(void)
{
    uint32_t side = pinball_PIN_IsApplicationThread() ? OF_PROGRAM : 0;
    return EXCLUSIVE | side | (pinball_thread_id() & THREAD_BITS);
}

static bool change(struct pinball_lock *lock, uint32_t from, uint32_t to)
{
    return __atomic_compare_exchange_n(&lock->state, &from, to, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static void wait_for_holder(struct pinball_lock *lock, uint32_t state, const char *call)
{
    uint32_t caller = held_by_caller();
    bool is_read_by_program = !(state & EXCLUSIVE) && load_word(&lock->program_readers);
    if ((caller & OF_PROGRAM) && state == caller)
        refuse("%s waits for a lock that thread %u holds itself, which would never end\n"
               "release the lock before taking it again",
               call, caller & THREAD_BITS);
    if ((caller & OF_PROGRAM) && ((state & OF_PROGRAM) || is_read_by_program))
        refuse("%s in thread %u waits for a lock that another of the program's threads holds\n"
               "they are analysed one at a time, in the recorded order, so that would never end;\n"
               "release a lock in the call that takes it",
               call, caller & THREAD_BITS);
    wait_a_while(lock, state, UINT64_MAX);
}

static void take(struct pinball_lock *lock, const char *call)
{
    for (uint32_t caller = held_by_caller(); !change(lock, 0, caller);) {
        uint32_t state = load_word(&lock->state);
        if (state)
            wait_for_holder(lock, state, call);
    }
}

pinball_word pinball_PIN_MutexInit(pinball_word lock)
{
    *lock_at(lock) = (struct pinball_lock){0};
    return true;
}

void pinball_PIN_MutexLock(pinball_word lock)
{
    take(lock_at(lock), "PIN_MutexLock");
}

pinball_word pinball_PIN_MutexTryLock(pinball_word lock)
{
    return change(lock_at(lock), 0, held_by_caller());
}

void pinball_PIN_MutexUnlock(pinball_word lock)
{
    set_state(lock_at(lock), 0);
}

void pinball_PIN_InitLock(pinball_word lock)
{
    pinball_PIN_MutexInit(lock);
}

void pinball_PIN_GetLock(pinball_word lock, pinball_word owner)
{
    take(lock_at(lock), "PIN_GetLock");
    lock_at(lock)->_owner = (int32_t)owner;
}

pinball_word pinball_PIN_ReleaseLock(pinball_word lock)
{
    int32_t owner = lock_at(lock)->_owner;
    lock_at(lock)->_owner = 0;
    pinball_PIN_MutexUnlock(lock);
    return (pinball_word)owner;
}

pinball_word pinball_PIN_RWMutexInit(pinball_word lock)
{
    return pinball_PIN_MutexInit(lock);
}

pinball_word pinball_PIN_RWMutexTryReadLock(pinball_word address)
{
    struct pinball_lock *lock = lock_at(address);
    for (uint32_t state; !((state = load_word(&lock->state)) & EXCLUSIVE);) {
        if (change(lock, state, state + 1)) {
            uint32_t more = pinball_PIN_IsApplicationThread();
            __atomic_add_fetch(&lock->program_readers, more, __ATOMIC_SEQ_CST);
            return true;
        }
    }
    return false;
}

void pinball_PIN_RWMutexReadLock(pinball_word lock)
{
    while (!pinball_PIN_RWMutexTryReadLock(lock)) {
        uint32_t state = load_word(&lock_at(lock)->state);
        if (state & EXCLUSIVE)
            wait_for_holder(lock_at(lock), state, "PIN_RWMutexReadLock");
    }
}

pinball_word pinball_PIN_RWMutexTryWriteLock(pinball_word lock)
{
    return pinball_PIN_MutexTryLock(lock);
}

void pinball_PIN_RWMutexWriteLock(pinball_word lock)
{
    take(lock_at(lock), "PIN_RWMutexWriteLock");
}

void pinball_PIN_RWMutexUnlock(pinball_word address)
{
    struct pinball_lock *lock = lock_at(address);
    uint32_t state = load_word(&lock->state);
    if (!state || (state & EXCLUSIVE)) {
        set_state(lock, 0);
        return;
    }
    uint32_t fewer = pinball_PIN_IsApplicationThread();
    __atomic_sub_fetch(&lock->program_readers, fewer, __ATOMIC_SEQ_CST);
    __atomic_sub_fetch(&lock->state, 1, __ATOMIC_SEQ_CST);
    wake_waiters(lock);
}

pinball_word pinball_PIN_SemaphoreInit(pinball_word lock)
{
    return pinball_PIN_MutexInit(lock);
}

void pinball_PIN_SemaphoreSet(pinball_word lock)
{
    set_state(lock_at(lock), 1);
}

void pinball_PIN_SemaphoreClear(pinball_word lock)
{
    set_state(lock_at(lock), 0);
}

pinball_word pinball_PIN_SemaphoreIsSet(pinball_word lock)
{
    return load_word(&lock_at(lock)->state);
}

pinball_word pinball_PIN_SemaphoreTimedWait(pinball_word lock, pinball_word milliseconds)
{
    for (uint64_t deadline = deadline_after(milliseconds);;) {
        /* In this order, since the last thread may set it and end. */
        bool is_alone = pinball_PIN_IsApplicationThread() && !pinball_running_internal_threads();
        if (pinball_PIN_SemaphoreIsSet(lock))
            return true;
        if (is_alone && deadline == UINT64_MAX)
            refuse("PIN_SemaphoreWait waits, but no thread is there to set the semaphore\n"
                   "the program's threads are analysed one at a time, in the recorded order;\n"
                   "wait only for a thread from PIN_SpawnInternalThread");
        if (!wait_a_while(lock_at(lock), 0, deadline))
            return false;
    }
}

void pinball_PIN_SemaphoreWait(pinball_word lock)
{
    pinball_PIN_SemaphoreTimedWait(lock, FOR_EVER);
}

void pinball_PIN_Sleep(pinball_word milliseconds)
{
    struct timespec time = {(time_t)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000000};
    nanosleep(&time, NULL);
}

void pinball_PIN_Yield(void)
{
    sched_yield();
}
