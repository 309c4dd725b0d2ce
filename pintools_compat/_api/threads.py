"""The calls for threads, their data and their locks."""

from pintools_compat._api.call import Topic, alias, formula, helper, native

TOPIC = Topic(
    "Threads and locks",
    [
        helper("THREADID PIN_ThreadId()", "From 0, in the order in which the threads started."),
        formula("PIN_THREAD_UID PIN_ThreadUid()", "Likewise.", "PIN_ThreadId()"),
        helper("OS_THREAD_ID PIN_GetTid()", "The kernel's number for it, as it was recorded."),
        native("OS_THREAD_ID PIN_GetParentTid()", "That of the thread that started it."),
        native("BOOL PIN_IsApplicationThread()", "Whether it is not one of the tool's own."),
        helper("TLS_KEY PIN_CreateThreadDataKey(DESTRUCTFUN destructor = NULL)", "A new slot."),
        native("BOOL PIN_DeleteThreadDataKey(TLS_KEY key)", "Frees it, and destroys nothing."),
        helper(
            "BOOL PIN_SetThreadData(TLS_KEY key, const VOID *data, THREADID thread)",
            "The thread can be left out. The destructor gets the data at the thread's end.",
        ),
        helper("VOID *PIN_GetThreadData(TLS_KEY key, THREADID thread)", "What was set, or null."),
        formula("VOID PIN_LockClient()", "Does nothing, as one thread runs all callbacks."),
        formula("VOID PIN_UnlockClient()", "Likewise."),
        native("VOID PIN_InitLock(PIN_LOCK *lock)", "Makes it free."),
        native("VOID PIN_GetLock(PIN_LOCK *lock, INT32 owner)", "Takes it."),
        native("INT32 PIN_ReleaseLock(PIN_LOCK *lock)", "Returns the owner that was given."),
        alias("InitLock", "PIN_InitLock"),
        alias("GetLock", "PIN_GetLock"),
        alias("ReleaseLock", "PIN_ReleaseLock"),
        native("BOOL PIN_MutexInit(PIN_MUTEX *mutex)", "Makes it free."),
        formula("VOID PIN_MutexFini(PIN_MUTEX *mutex)", "Has nothing to free."),
        native("VOID PIN_MutexLock(PIN_MUTEX *mutex)", "Takes it."),
        native("BOOL PIN_MutexTryLock(PIN_MUTEX *mutex)", "Takes it if it is free."),
        native("VOID PIN_MutexUnlock(PIN_MUTEX *mutex)", "Releases it."),
        native("BOOL PIN_RWMutexInit(PIN_RWMUTEX *mutex)", "Makes it free."),
        formula("VOID PIN_RWMutexFini(PIN_RWMUTEX *mutex)", "Has nothing to free."),
        native("VOID PIN_RWMutexReadLock(PIN_RWMUTEX *mutex)", "Takes it with other readers."),
        native("VOID PIN_RWMutexWriteLock(PIN_RWMUTEX *mutex)", "Takes it alone."),
        native("BOOL PIN_RWMutexTryReadLock(PIN_RWMUTEX *mutex)", "If it has no writer."),
        native("BOOL PIN_RWMutexTryWriteLock(PIN_RWMUTEX *mutex)", "If it is free."),
        native("VOID PIN_RWMutexUnlock(PIN_RWMUTEX *mutex)", "Releases it."),
        native("BOOL PIN_SemaphoreInit(PIN_SEMAPHORE *semaphore)", "Makes it clear."),
        formula("VOID PIN_SemaphoreFini(PIN_SEMAPHORE *semaphore)", "Has nothing to free."),
        native("VOID PIN_SemaphoreSet(PIN_SEMAPHORE *semaphore)", "Wakes all that wait."),
        native("VOID PIN_SemaphoreClear(PIN_SEMAPHORE *semaphore)", "Undoes that."),
        native("BOOL PIN_SemaphoreIsSet(PIN_SEMAPHORE *semaphore)", "Whether it is set."),
        native("VOID PIN_SemaphoreWait(PIN_SEMAPHORE *semaphore)", "Until it is set."),
        native(
            "BOOL PIN_SemaphoreTimedWait(PIN_SEMAPHORE *semaphore, UINT32 milliseconds)",
            "False if the time ran out first.",
        ),
        helper(
            "THREADID PIN_SpawnInternalThread(ROOT_THREAD_FUNC *function, VOID *value,"
            " size_t stack_size, PIN_THREAD_UID *uid)",
            "Starts a real thread, which may use the calls of this table but not the program.",
            "Has no `uid`: the result serves as one.",
        ),
        helper(
            "BOOL PIN_WaitForThreadTermination(PIN_THREAD_UID uid, UINT32 milliseconds,"
            " INT32 *status)",
            "Waits for such a thread. False if the time ran out first.",
            "Has no `status`.",
        ),
        helper("VOID PIN_ExitThread(INT32 status)", "Ends such a thread.", None),
        native("VOID PIN_Sleep(UINT32 milliseconds)", "Waits. The program's threads wait too."),
        native("VOID PIN_Yield()", "Lets the tool's own threads run."),
    ],
)
