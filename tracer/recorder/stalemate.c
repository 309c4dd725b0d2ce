#include "recorder/stalemate.h"

#include <linux/futex.h>

#include "recorder/syscalls/numbers.h"

enum { TICKS_OF_SILENCE = 2, FUTEX_TIMEOUT_ARGUMENT = 3 };

static unsigned silent_ticks;

void stalemate_note_call(struct task *task)
{
    const struct call *call = &task->call;
    silent_ticks = 0;
    if (call->number == __NR_alarm)
        task->process->has_alarm = (uint32_t)call->arguments[0];
    task->process->has_timer |=
        call->number == __NR_setitimer || call->number == __NR_timer_settime;
}

static bool waits_for_ever(const struct task *task)
{
    const struct call *call = &task->call;
    if (task->phase == PHASE_EXITING)
        return true;
    if (task->phase != PHASE_CALL || task->has_status || stalemate_has_timer(task->process))
        return false;
    if (call->number != __NR_futex)
        return call->number == __NR_wait4 || call->number == __NR_waitid ||
               call->number == __NR_pause || call->number == __NR_rt_sigsuspend;
    /* A process that is not recorded could wake a futex in shared memory. */
    const struct mapping *mapping = space_find(space_of(task), call->arguments[0]);
    bool is_shared =
        !(call->arguments[1] & FUTEX_PRIVATE_FLAG) && mapping && mapping->access & ACCESS_SHARED;
    return call->may_block && !call->arguments[FUTEX_TIMEOUT_ARGUMENT] && !is_shared;
}

bool stalemate_is_reached(void)
{
    bool all_wait = true;
    vector_each (task, tasks)
        all_wait &= waits_for_ever(*task);
    silent_ticks = all_wait ? silent_ticks + 1 : 0;
    return silent_ticks > TICKS_OF_SILENCE;
}
