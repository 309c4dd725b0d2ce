#include "recorder/chores.h"

#include "recorder/job.h"
#include "recorder/log.h"
#include "recorder/outside.h"
#include "recorder/run.h"
#include "recorder/sinks.h"

static bool checks_due;

void chores_while_waiting(void)
{
    if (!job_poll())
        return;
    checks_due = true;
    run_hurry();
}

void chores_between_turns(struct task *latest)
{
    chores_while_waiting();
    objects_collect();
    if (!checks_due)
        return;
    checks_due = false;
    /* A recording that is killed must lose less than a second. */
    if (latest && latest->phase != PHASE_RUNNING)
        log_progress(latest);
    log_flush();
    outside_check_all();
    sinks_release_signalled();
}
