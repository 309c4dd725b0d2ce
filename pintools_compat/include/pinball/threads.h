/*
 * The part of the library that a tool's own threads may call too: locks (tracer/pintool/locks.c),
 * and threads with their data (local_data.c). A function that is named after one of Pin's does what
 * that does. A lock is passed as the address of a `struct pinball_lock`, which is free when zero.
 */
#pragma once

#include "library.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct pinball_lock {
    uint32_t state;
    uint32_t waiters;
    int32_t _owner; /* what PIN_GetLock was given; tools read it by this name */
    uint32_t program_readers;
};

void pinball_PIN_InitLock(pinball_word lock);
void pinball_PIN_GetLock(pinball_word lock, pinball_word owner);
pinball_word pinball_PIN_ReleaseLock(pinball_word lock);
pinball_word pinball_PIN_MutexInit(pinball_word lock);
void pinball_PIN_MutexLock(pinball_word lock);
pinball_word pinball_PIN_MutexTryLock(pinball_word lock);
void pinball_PIN_MutexUnlock(pinball_word lock);
pinball_word pinball_PIN_RWMutexInit(pinball_word lock);
void pinball_PIN_RWMutexReadLock(pinball_word lock);
void pinball_PIN_RWMutexWriteLock(pinball_word lock);
pinball_word pinball_PIN_RWMutexTryReadLock(pinball_word lock);
pinball_word pinball_PIN_RWMutexTryWriteLock(pinball_word lock);
void pinball_PIN_RWMutexUnlock(pinball_word lock);
pinball_word pinball_PIN_SemaphoreInit(pinball_word lock);
void pinball_PIN_SemaphoreSet(pinball_word lock);
void pinball_PIN_SemaphoreClear(pinball_word lock);
pinball_word pinball_PIN_SemaphoreIsSet(pinball_word lock);
void pinball_PIN_SemaphoreWait(pinball_word lock);
pinball_word pinball_PIN_SemaphoreTimedWait(pinball_word lock, pinball_word milliseconds);
void pinball_PIN_Sleep(pinball_word milliseconds);
void pinball_PIN_Yield(void);

enum { PINBALL_MAX_THREADS = 8192 };

/* The tool's own threads are numbered down from PINBALL_MAX_THREADS - 1. */
pinball_word pinball_thread_id(void);
pinball_word pinball_thread_tid(void);
pinball_word pinball_running_internal_threads(void);
pinball_word pinball_PIN_IsApplicationThread(void);
pinball_word pinball_PIN_SpawnInternalThread(pinball_word function, pinball_word value,
                                             pinball_word stack_size);
pinball_word pinball_PIN_WaitForThreadTermination(pinball_word thread, pinball_word milliseconds,
                                                  int32_t *status);
__attribute__((noreturn)) void pinball_PIN_ExitThread(pinball_word status);

pinball_word pinball_PIN_CreateThreadDataKey(pinball_word destructor);
pinball_word pinball_PIN_DeleteThreadDataKey(pinball_word key);
pinball_word pinball_PIN_SetThreadData(pinball_word key, pinball_word data, pinball_word thread);
pinball_word pinball_PIN_GetThreadData(pinball_word key, pinball_word thread);
/* Call it after the tool has added its callbacks, since those may still use the data. */
void pinball_destroy_data_at_thread_end(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
