#include "recorder/chores.h"

#include "recorder/job.h"
#include "recorder/outside.h"
#include "recorder/sinks.h"

static bool checks_due;

void chores_while_waiting(void)
{
    checks_due |= job_poll();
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
