/*
 * Futexes. The kernel writes the word of a priority-inheritance lock in place, so it cannot go to
 * scratch memory; instead no other thread runs until each waiter is asleep or has returned.
 */
#include <linux/futex.h>

#include "recorder/buffers.h"
#include "recorder/groups.h"
#include "recorder/log.h"
#include "recorder/syscalls/table.h"
#include "recorder/wait.h"

enum { OPERATION_LOCK_PI2 = 13, FIRST_WORD = 0, SECOND_WORD = 4, NO_WORD = -1 };

static const struct operation {
    bool known, waits, wakes_owner;
    int word; /* the argument that points to what it writes */
} operations[] = {
    [FUTEX_WAIT] = {true, .waits = true, .word = NO_WORD},
    [FUTEX_WAIT_BITSET] = {true, .waits = true, .word = NO_WORD},
    [FUTEX_WAKE] = {true, .word = NO_WORD},
    [FUTEX_WAKE_BITSET] = {true, .word = NO_WORD},
    [FUTEX_REQUEUE] = {true, .word = NO_WORD},
    [FUTEX_CMP_REQUEUE] = {true, .word = NO_WORD},
    [FUTEX_WAKE_OP] = {true, .word = SECOND_WORD},
    [FUTEX_LOCK_PI] = {true, .waits = true, .word = FIRST_WORD},
    [OPERATION_LOCK_PI2] = {true, .waits = true, .word = FIRST_WORD},
    [FUTEX_TRYLOCK_PI] = {true, .word = FIRST_WORD},
    [FUTEX_UNLOCK_PI] = {true, .wakes_owner = true, .word = FIRST_WORD},
    [FUTEX_WAIT_REQUEUE_PI] = {true, .waits = true, .word = SECOND_WORD},
    [FUTEX_CMP_REQUEUE_PI] = {true, .wakes_owner = true, .word = SECOND_WORD},
};

static const struct operation *operation_of(const struct call *call)
{
    uint32_t code = call->arguments[1] & ~(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME);
    return code < COUNT_OF(operations) && operations[code].known ? &operations[code] : NULL;
}

static void prepare_futex(struct task *task, struct call *call)
{
    const struct operation *operation = operation_of(call);
    if (!operation) {
        call_answer(call, -ENOSYS);
        return;
    }
    call->may_block = operation->waits;
    if (operation->word == NO_WORD ||
        !space_writable_size(space_of(task), call->arguments[operation->word], 1))
        return;
    call->futex_word = call->arguments[operation->word];
    call->settles = true;
}

static void finish_futex(struct task *task, struct call *call)
{
    if (operation_of(call)->wakes_owner)
        futex_settle_waiters();
    if (call->futex_word)
        log_memory(task, call->futex_word, sizeof(uint32_t));
}

/* One whose group is running cannot have been woken by the task that has the recorder. */
void futex_settle_waiters(void)
{
    for (size_t i = 0; i < tasks.count; i++) {
        struct task *task = tasks.items[i];
        if (task->phase == PHASE_CALL && task->call.active && task->call.futex_word &&
            task->call.may_block && !groups_is_busy(task)) {
            wait_until_asleep(task, true);
            log_memory(task, task->call.futex_word, sizeof(uint32_t));
        }
    }
}

static void finish_set_robust_list(struct task *task, struct call *call)
{
    if (!call_failed(call))
        task->robust_list = call->arguments[0];
}

/* With NUMA flags these write a node number beside the word. */
static void refuse_numa(struct task *task, struct call *call)
{
    enum { NUMA_FLAG = 4 };
    (void)task;
    if (call->arguments[3] & NUMA_FLAG)
        call_answer(call, -EINVAL);
}

const struct syscall futex_syscalls[] = {
    CALL(futex, .buffered = GATE_FUTEX, .prepare = prepare_futex, .finish = finish_futex),
    PLAIN(futex_waitv),
    PLAIN(futex_requeue),
    CALL(futex_wake, .prepare = refuse_numa),
    CALL(futex_wait, .blocking = MAY_BLOCK, .prepare = refuse_numa),
    CALL(set_robust_list, .finish = finish_set_robust_list),
    CALL(get_robust_list, .writes = {FIXED(1, void *), FIXED(2, size_t)}),
    END_OF_ROWS,
};
