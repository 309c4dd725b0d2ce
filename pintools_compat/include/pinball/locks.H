/* Threads, their data and their locks. */
#pragma once

namespace LEVEL_BASE
{

static_assert(PIN_MAX_THREADS == PINBALL_MAX_THREADS, "the description and the library differ");

struct PIN_LOCK : pinball_lock {
    constexpr PIN_LOCK() : pinball_lock() {}
};
struct PIN_MUTEX : pinball_lock {
    constexpr PIN_MUTEX() : pinball_lock() {}
};
struct PIN_RWMUTEX : pinball_lock {
    constexpr PIN_RWMUTEX() : pinball_lock() {}
};
struct PIN_SEMAPHORE : pinball_lock {
    constexpr PIN_SEMAPHORE() : pinball_lock() {}
};

inline THREADID PIN_ThreadId() { return THREADID(pinball_thread_id()); }
inline OS_THREAD_ID PIN_GetTid() { return OS_THREAD_ID(pinball_thread_tid()); }

inline TLS_KEY PIN_CreateThreadDataKey(DESTRUCTFUN destructor = nullptr)
{
    return TLS_KEY(pinball_PIN_CreateThreadDataKey(pinball_word(destructor)));
}

inline BOOL PIN_SetThreadData(TLS_KEY key, const VOID *data, THREADID thread = PIN_ThreadId())
{
    return pinball_PIN_SetThreadData(pinball_word(key), pinball_word(data), thread) != 0;
}

inline VOID *PIN_GetThreadData(TLS_KEY key, THREADID thread = PIN_ThreadId())
{
    return Addrint2VoidStar(pinball_PIN_GetThreadData(pinball_word(key), thread));
}

inline THREADID PIN_SpawnInternalThread(ROOT_THREAD_FUNC *function, VOID *value, size_t stack_size,
                                        PIN_THREAD_UID *uid)
{
    pinball_word thread =
        pinball_PIN_SpawnInternalThread(pinball_word(function), pinball_word(value), stack_size);
    if (uid)
        *uid = thread;
    return THREADID(thread);
}

inline BOOL PIN_WaitForThreadTermination(PIN_THREAD_UID uid, UINT32 milliseconds, INT32 *status)
{
    return pinball_PIN_WaitForThreadTermination(uid, milliseconds, status) != 0;
}

[[noreturn]] inline VOID PIN_ExitThread(INT32 status)
{
    pinball_PIN_ExitThread(pinball_word(status));
}

} // namespace LEVEL_BASE
