#include "recorder/chores.h"

#include "recorder/job.h"
#include "recorder/log.h"
#include "recorder/outside.h"
#include "recorder/run.h"
#include "recorder/sinks.h"

/* A shorter run is left alone, so that ticks do not change the schedule. */
enum { LONG_RUN_NANOSECONDS = 100000000 };

static bool checks_due;

void chores_while_waiting(void)
{
    if (!job_poll())
        return;
    checks_due = true;
    vector_each (each, tasks) {
        struct task *task = *each;
        task->owes_progress |= task->phase == PHASE_RUNNING || task->unlogged;
        if (task->phase == PHASE_RUNNING &&
            nanoseconds_now() - task->resumed_at > LONG_RUN_NANOSECONDS)
            run_hurry(task);
    }
}

/* A recording that is killed must lose less than a second. */
void chores_before_run(struct task *task)
{
    if (!task->owes_progress)
        return;
    task->owes_progress = false;
    log_progress(task);
    log_flush();
}

void chores_between_turns(void)
{
    chores_while_waiting();
    objects_collect();
    if (!checks_due)
        return;
    checks_due = false;
    outside_check_all();
    sinks_release_signalled();
}
