/*
 * A signal that is meant for the recording is meant for the program. One that goes to the whole
 * process group, as from a terminal, reaches the program by itself. One that goes only to the front
 * end is passed here as SIGRTMIN plus its number, and sent on unless the group had it too. Passing
 * SIGKILL says that the time is up.
 *
 * Whoever sends SIGTERM is likely to send SIGKILL next, which would leave the pinball incomplete.
 * So a program that outlives it by the time of grace is killed.
 */
#include "recorder/job.h"

#include <fcntl.h>
#include <sys/time.h>
#include <unistd.h>

#include "recorder/groups.h"
#include "recorder/log.h"
#include "recorder/scheduler.h"
#include "recorder/stalemate.h"

enum { TICK_MICROSECONDS = 400000, TICKS_BEFORE_NOTICE = 5, MAX_PASSED_SIGNAL = SIGPWR };

static pid_t first;
static int waker[2];
static uint64_t grace, deadline; /* in nanoseconds */
static volatile sig_atomic_t got_term, term_sender;
static bool is_job, ends_at_deadlock, stopped_front_end;
static volatile sig_atomic_t first_has_ended, must_end_the_rest, time_is_up, ticked;
static volatile sig_atomic_t group_had[MAX_PASSED_SIGNAL + 1];

/*
 * Run from a shell, the program would lead the job, and its making a group of its own would change
 * nothing; `timeout` does that. Here it leaves the job, so the terminal must go with it.
 */
void job_follow_group(void)
{
    if (!is_job || first_has_ended || getpgrp() != getppid() || getpgid(first) != first)
        return;
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal < 0)
        return;
    if (tcgetpgrp(terminal) == getpgrp())
        tcsetpgrp(terminal, first);
    close(terminal);
}

static void pass_on(int signal)
{
    if (signal == SIGKILL) {
        time_is_up = true;
        return;
    }
    if (first_has_ended) {
        if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT)
            must_end_the_rest = true;
        return;
    }
    got_term |= signal == SIGTERM;
    if (signal == SIGCONT)
        job_follow_group();
    if (!group_had[signal])
        kill(first, signal);
    else if (getpgid(first) == first)
        kill(-first, signal);
    group_had[signal] = 0;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    if (signal == SIGTERM)
        term_sender = info->si_pid;
    if (signal == SIGALRM && info->si_code == SI_KERNEL)
        ticked = true;
    else if (signal <= MAX_PASSED_SIGNAL)
        group_had[signal] = 2; /* ticks for which it counts */
    else if (info->si_pid == getppid())
        pass_on(signal - SIGRTMIN);
    errno = saved_errno;
}

void job_set_up(pid_t first_process, bool front_end_is_job, bool end_at_deadlock,
                uint64_t grace_nanoseconds)
{
    static const int passed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT,   SIGUSR1, SIGUSR2, SIGALRM,
                                 SIGTERM, SIGCONT, SIGXCPU, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    sigset_t blocked;
    first = first_process;
    grace = grace_nanoseconds;
    is_job = front_end_is_job;
    ends_at_deadlock = end_at_deadlock;
    sigfillset(&action.sa_mask);
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(passed); i++) {
        sigaction(passed[i], &action, NULL);
        sigaction(SIGRTMIN + passed[i], &action, NULL);
        sigdelset(&blocked, passed[i]);
        sigdelset(&blocked, SIGRTMIN + passed[i]);
    }
    sigaction(SIGRTMIN + SIGKILL, &action, NULL);
    sigdelset(&blocked, SIGRTMIN + SIGKILL);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    const struct itimerval ticks = {{0, TICK_MICROSECONDS}, {0, TICK_MICROSECONDS}};
    setitimer(ITIMER_REAL, &ticks, NULL);
}

static void mention_survivors(void)
{
    static unsigned ticks;
    if (!first_has_ended || deadline || !tasks.count || ++ticks != TICKS_BEFORE_NOTICE)
        return;
    const struct process *process = tasks.items[0]->process;
    warn(
        "the program has ended, but process %d (%s) that it started has not\n"
        "the recording goes on until all have ended; Ctrl-C or SIGTERM kills them and completes it",
        process->pid, process->name);
}

static bool first_is_stopped(void)
{
    const struct task *task = first_has_ended ? NULL : task_find(first);
    return task && task->stopped_by_job_control && !task->has_status;
}

static bool has_work(void)
{
    return scheduler_has_other_work(NULL) || groups_any_running(NULL);
}

/*
 * The shell waits for the front end, so that is what it must see stop. It first gets a tick to
 * write what has been flushed. The kernel continues it when `waker` closes, even by a SIGKILL.
 */
static void mirror_stop(void)
{
    static bool was_due;
    bool is_due = is_job && !stopped_front_end && first_is_stopped() && !has_work();
    if (is_due && was_due && pipe2(waker, O_CLOEXEC) == 0) {
        for (size_t i = 0; i < COUNT_OF(waker); i++) {
            fcntl(waker[i], F_SETOWN, getppid());
            fcntl(waker[i], F_SETSIG, SIGCONT);
            fcntl(waker[i], F_SETFL, O_ASYNC);
        }
        stopped_front_end = true;
        kill(getppid(), SIGSTOP);
    }
    was_due = is_due && !stopped_front_end;
}

/* A thread that is killed as it runs takes its last instructions with it. */
bool job_wants_stillness(void)
{
    return !must_end_the_rest && (time_is_up || (deadline && nanoseconds_now() > deadline));
}

static void signal_all(int signal)
{
    vector_each (task, tasks)
        if (!(*task)->dead && (signal == SIGKILL || (*task)->tid == (*task)->process->pid))
            kill((*task)->process->pid, signal);
}

static void watch_grace(void)
{
    /* The program's signal to its own group comes back through the front end. */
    enum { ECHO_NANOSECONDS = 2000000000 };
    static uint64_t echoes_until;
    static bool has_told_survivors;
    if (term_sender && task_find(term_sender))
        echoes_until = nanoseconds_now() + ECHO_NANOSECONDS;
    term_sender = 0;
    if (got_term && !deadline && nanoseconds_now() > echoes_until)
        deadline = nanoseconds_now() + grace;
    got_term = false;
    if (!deadline || must_end_the_rest || !tasks.count)
        return;
    if (first_has_ended && !has_told_survivors) {
        has_told_survivors = true;
        signal_all(SIGTERM);
    }
    if (nanoseconds_now() > deadline && !groups_any_running(NULL)) {
        warn("the program was killed %g s after SIGTERM, to complete the pinball\n"
             "if it needs longer to shut down, record with --grace SECONDS",
             (double)grace / 1e9);
        must_end_the_rest = true;
    }
}

bool job_poll(void)
{
    watch_grace();
    if (time_is_up && !must_end_the_rest && tasks.count && !groups_any_running(NULL)) {
        warn("the run was ended at its time limit");
        must_end_the_rest = true;
    }
    if (must_end_the_rest)
        signal_all(SIGKILL);
    /* Whatever runs needs the front end to take its records. */
    if (stopped_front_end && (!first_is_stopped() || has_work())) {
        stopped_front_end = false;
        group_had[SIGCONT] = 2; /* so that it does not come back */
        close(waker[0]);
        close(waker[1]);
    }
    if (!ticked)
        return false;
    ticked = false;
    for (size_t i = 0; i < COUNT_OF(group_had); i++)
        group_had[i] -= group_had[i] > 0;
    if (ends_at_deadlock && !must_end_the_rest && stalemate_is_reached()) {
        warn("the run was ended in a deadlock: every thread waits, and none can wake another");
        must_end_the_rest = true;
    }
    mention_survivors();
    log_flush();
    mirror_stop();
    return true;
}

void job_note_death(pid_t pid)
{
    if (pid == first)
        first_has_ended = true;
}
