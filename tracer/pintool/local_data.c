/* The tool's own threads, and the data that it keeps for each thread. */
#include <pthread.h>
#include <stdlib.h>

#include "pintool/channel.h"
#include "pintool/waiting.h"

enum { MAX_KEYS = 256, MAX_INTERNAL_THREADS = 1024, SMALLEST_STACK = 8 << 20 };
#define INVALID_ID UINT32_MAX

struct internal_thread {
    void (*function)(void *);
    void *value;
    struct pinball_lock has_ended;
    int32_t status;
};

static struct internal_thread internal_threads[MAX_INTERNAL_THREADS];
static uint32_t internal_count, running_count;

static _Thread_local enum { NOT_KNOWN, ANALYSES_PROGRAM, IS_TOOLS_OWN } role;
static _Thread_local struct internal_thread *own; /* null in one that Pin's call did not start */

static struct key {
    uint32_t is_used;
    void (*destructor)(void *);
} keys[MAX_KEYS];

/* Each is an array by key. A program can start any number of threads, so the table has two levels.
 */
enum { GROUP_SIZE = 1 << 12, GROUP_COUNT = 1 << 12 };
static void *groups[GROUP_COUNT];

pinball_word pinball_PIN_IsApplicationThread(void)
{
    if (role == NOT_KNOWN)
        role = syscall(SYS_gettid) == getpid() ? ANALYSES_PROGRAM : IS_TOOLS_OWN;
    return role == ANALYSES_PROGRAM;
}

static uint32_t id_of(const struct internal_thread *thread)
{
    return PINBALL_MAX_THREADS - 1 - (thread - internal_threads);
}

pinball_word pinball_thread_id(void)
{
    if (pinball_PIN_IsApplicationThread())
        return pinball_PIN_ThreadId();
    return own ? id_of(own) : INVALID_ID;
}

pinball_word pinball_thread_tid(void)
{
    return pinball_PIN_IsApplicationThread() ? pinball_PIN_GetTid()
                                             : (pinball_word)syscall(SYS_gettid);
}

pinball_word pinball_running_internal_threads(void)
{
    return load_word(&running_count);
}

/* Returns the array of pointers in `slot`, and makes it if no thread has yet. */
static void **array_in(void **slot, size_t length)
{
    void *array = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (array)
        return (void **)array;
    void *fresh = calloc(length, sizeof(void *));
    if (!fresh)
        refuse("out of memory for the data of the tool's threads");
    if (__atomic_compare_exchange_n(slot, &array, fresh, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return (void **)fresh;
    free(fresh);
    return (void **)array;
}

static void **data_of(pinball_word key, pinball_word thread)
{
    if (key >= MAX_KEYS || !keys[key].is_used || thread / GROUP_SIZE >= GROUP_COUNT)
        return NULL;
    void **group = array_in(&groups[thread / GROUP_SIZE], GROUP_SIZE);
    return &array_in(&group[thread % GROUP_SIZE], MAX_KEYS)[key];
}

pinball_word pinball_PIN_CreateThreadDataKey(pinball_word destructor)
{
    for (size_t key = 0; key < MAX_KEYS; key++) {
        if (!__atomic_exchange_n(&keys[key].is_used, true, __ATOMIC_SEQ_CST)) {
            keys[key].destructor = (void (*)(void *))destructor;
            return key;
        }
    }
    return (pinball_word)-1;
}

pinball_word pinball_PIN_DeleteThreadDataKey(pinball_word key)
{
    if (key >= MAX_KEYS || !keys[key].is_used)
        return false;
    for (size_t i = 0; i < GROUP_COUNT; i++) {
        void **group = (void **)groups[i];
        for (size_t at = 0; group && at < GROUP_SIZE; at++)
            if (group[at])
                ((void **)group[at])[key] = NULL;
    }
    keys[key] = (struct key){0};
    return true;
}

pinball_word pinball_PIN_SetThreadData(pinball_word key, pinball_word data, pinball_word thread)
{
    void **slot = data_of(key, thread);
    if (slot)
        *slot = (void *)data;
    return slot != NULL;
}

pinball_word pinball_PIN_GetThreadData(pinball_word key, pinball_word thread)
{
    void **slot = data_of(key, thread);
    return slot ? (pinball_word)*slot : 0;
}

/* Data whose key has no destructor stays, since tools add it up when the program has ended. */
static void destroy_data(uint32_t thread)
{
    for (size_t key = 0; key < MAX_KEYS; key++) {
        void **slot = keys[key].destructor ? data_of(key, thread) : NULL;
        if (slot && *slot) {
            void *data = *slot;
            *slot = NULL;
            keys[key].destructor(data);
        }
    }
}

void pinball_destroy_data_at_thread_end(void)
{
    pinball_add_callback(PINBALL_ON_THREAD_FINI, (pinball_word)destroy_data, 0);
}

static void end_internal_thread(void)
{
    destroy_data(id_of(own));
    set_state(&own->has_ended, 1);
    __atomic_sub_fetch(&running_count, 1, __ATOMIC_SEQ_CST);
}

static void *run_internal_thread(void *thread)
{
    own = thread;
    own->function(own->value);
    end_internal_thread();
    return NULL;
}

pinball_word pinball_PIN_SpawnInternalThread(pinball_word function, pinball_word value,
                                             pinball_word stack_size)
{
    uint32_t number = __atomic_fetch_add(&internal_count, 1, __ATOMIC_SEQ_CST);
    if (number >= MAX_INTERNAL_THREADS)
        return INVALID_ID;
    struct internal_thread *thread = &internal_threads[number];
    *thread = (struct internal_thread){.function = (void (*)(void *))function, (void *)value};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes,
                              stack_size > SMALLEST_STACK ? stack_size : SMALLEST_STACK);
    __atomic_add_fetch(&running_count, 1, __ATOMIC_SEQ_CST);
    pthread_t started;
    int failure = pthread_create(&started, &attributes, run_internal_thread, thread);
    pthread_attr_destroy(&attributes);
    if (failure)
        __atomic_sub_fetch(&running_count, 1, __ATOMIC_SEQ_CST);
    return failure ? INVALID_ID : id_of(thread);
}

pinball_word pinball_PIN_WaitForThreadTermination(pinball_word id, pinball_word milliseconds,
                                                  int32_t *status)
{
    pinball_word number = PINBALL_MAX_THREADS - 1 - id;
    if (number >= MAX_INTERNAL_THREADS || number >= load_word(&internal_count))
        refuse("PIN_WaitForThreadTermination can wait only for a thread from "
               "PIN_SpawnInternalThread\nlearn of the others from PIN_AddThreadFiniFunction");
    struct internal_thread *thread = &internal_threads[number];
    for (uint64_t deadline = deadline_after(milliseconds); !load_word(&thread->has_ended.state);)
        if (thread == own || !wait_a_while(&thread->has_ended, 0, deadline))
            return false;
    if (status)
        *status = thread->status;
    return true;
}

void pinball_PIN_ExitThread(pinball_word status)
{
    if (!own)
        refuse(
            "PIN_ExitThread would end one of the program's threads, which a replay cannot allow\n"
            "end the whole run with PIN_ExitApplication");
    own->status = (int32_t)status;
    end_internal_thread();
    pthread_exit(NULL);
}
