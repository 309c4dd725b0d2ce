/*
 * A signal that is meant for the recording is meant for the program. One that goes to the whole
 * process group, as from a terminal, reaches the program by itself. One that goes only to the front
 * end is passed here as SIGRTMIN plus its number, and sent on unless the group had it too.
 */
#include "recorder/chores.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "recorder/log.h"
#include "recorder/outside.h"
#include "recorder/task.h"

enum { TICK_MICROSECONDS = 400000, TICKS_BEFORE_NOTICE = 5, MAX_PASSED_SIGNAL = SIGTERM };

static pid_t first;
static volatile sig_atomic_t first_has_ended, must_end_the_rest, flush_due, check_due;
static volatile sig_atomic_t group_had[MAX_PASSED_SIGNAL + 1];

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno, passed = signal - SIGRTMIN;
    if (signal == SIGALRM) {
        flush_due = check_due = true;
    } else if (signal <= MAX_PASSED_SIGNAL) {
        group_had[signal] = 2; /* ticks for which it counts */
    } else if (info->si_pid == getppid()) {
        if (first_has_ended && passed != SIGUSR1 && passed != SIGUSR2)
            must_end_the_rest = true;
        else if (!first_has_ended && !group_had[passed])
            kill(first, passed);
        group_had[passed] = 0;
    }
    errno = saved_errno;
}

void chores_set_up(pid_t first_process)
{
    static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGTERM};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    sigset_t blocked;
    first = first_process;
    sigfillset(&action.sa_mask);
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(passed); i++) {
        sigaction(passed[i], &action, NULL);
        sigaction(SIGRTMIN + passed[i], &action, NULL);
        sigdelset(&blocked, passed[i]);
        sigdelset(&blocked, SIGRTMIN + passed[i]);
    }
    sigaction(SIGALRM, &action, NULL);
    sigdelset(&blocked, SIGALRM);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    const struct itimerval ticks = {{0, TICK_MICROSECONDS}, {0, TICK_MICROSECONDS}};
    setitimer(ITIMER_REAL, &ticks, NULL);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void mention_survivors(void)
{
    static unsigned ticks;
    if (!first_has_ended || !tasks.count || ++ticks != TICKS_BEFORE_NOTICE)
        return;
    const struct process *process = tasks.items[0]->process;
    warn(
        "the program has ended, but process %d (%s) that it started has not\n"
        "the recording goes on until all have ended; Ctrl-C or SIGTERM kills them and completes it",
        process->pid, process->name);
}

void chores_while_waiting(void)
{
    for (size_t i = 0; must_end_the_rest && i < tasks.count; i++)
        if (!tasks.items[i]->dead)
            kill(tasks.items[i]->process->pid, SIGKILL);
    if (!flush_due)
        return;
    flush_due = false;
    for (size_t i = 0; i < COUNT_OF(group_had); i++)
        group_had[i] -= group_had[i] > 0;
    mention_survivors();
    log_flush();
}

void chores_between_turns(void)
{
    chores_while_waiting();
    objects_collect();
    if (check_due)
        outside_check_all();
    check_due = false;
}

void chores_note_death(pid_t pid)
{
    if (pid == first)
        first_has_ended = true;
}
