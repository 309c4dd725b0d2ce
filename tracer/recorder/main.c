/*
 * The recorder. The Python front end runs it, and compresses what it writes.
 *
 *     pinball-recorder DESCRIPTOR CPU SLICE SEED OPTIONS GRACE PROGRAM [ARGUMENT...]
 *     pinball-recorder --features | --syscalls
 */
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>

#include "recorder/chaos.h"
#include "recorder/clearance.h"
#include "recorder/cpu.h"
#include "recorder/job.h"
#include "recorder/launch.h"
#include "recorder/log.h"
#include "recorder/random.h"
#include "recorder/runtime.h"
#include "recorder/scheduler.h"
#include "recorder/sinks.h"
#include "recorder/syscalls/table.h"

enum { DESCRIPTOR = 1, CPU, SLICE, SEED, OPTIONS, GRACE, PROGRAM };

/* `Option` in replay/_recording.py is the twin. */
enum option {
    OPTION_BUFFERING = 1,
    OPTION_IS_JOB = 2,
    OPTION_CHAOS = 4,
    OPTION_ENDS_AT_DEADLOCK = 8,
    OPTION_LOGS_TIME = 16,
};

static byte_vector features;

static void print_features(void)
{
    cpu_configure("native", &runtime_settings, &features);
    vector_each (letter, features)
        putchar(*letter ? *letter : '\n');
}

static void log_start(const char *cpu, char **arguments)
{
    static byte_vector names, command;
    for (; *arguments; arguments++)
        add_string(&command, *arguments);
    syscall_names(&names);
    LOG_RECORD(RECORD_START, STRINGS(command), NUMBER(time(NULL)), TEXT(cpu), STRINGS(features),
               NUMBER(runtime_settings.xcr0), STRINGS(names));
}

int main(int count, char **words)
{
    syscall_table_set_up(runtime_settings.buffered_calls);
    if (count == 2 && !strcmp(words[1], "--features")) {
        print_features();
        return 0;
    }
    if (count == 2 && !strcmp(words[1], "--syscalls")) {
        syscall_table_print();
        return 0;
    }
    if (count <= PROGRAM) {
        fputs("pinball-recorder is a part of pinball: run `pinball record`\n", stderr);
        return 2;
    }
    /* If the front end is killed, the recorder dies, and with it the program. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    log_open(strtol(words[DESCRIPTOR], NULL, 10));
    sinks_set_up();
    runtime_load();
    cpu_configure(words[CPU], &runtime_settings, &features);
    unsigned long options = strtoul(words[OPTIONS], NULL, 10);
    random_seed(strtoull(words[SEED], NULL, 10));
    scheduler_configure(strtoull(words[SLICE], NULL, 10), options & OPTION_LOGS_TIME);
    if (options & OPTION_CHAOS)
        chaos_set_up();
    clearance_allows_buffering = options & OPTION_BUFFERING;
    log_start(words[CPU], words + PROGRAM);

    job_set_up(launch(words + PROGRAM)->tid, options & OPTION_IS_JOB,
               options & OPTION_ENDS_AT_DEADLOCK, strtoull(words[GRACE], NULL, 10));
    scheduler_run();
    log_record(RECORD_END, NULL, 0);
    log_flush();
    return 0;
}
