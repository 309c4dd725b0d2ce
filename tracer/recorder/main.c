/*
 * The recorder. The Python front end runs it, and compresses what it writes.
 *
 *     pinball-recorder DESCRIPTOR CPU SLICE SEED BUFFERING IS_JOB PROGRAM [ARGUMENT...]
 *     pinball-recorder --features | --syscalls
 */
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>

#include "recorder/cpu.h"
#include "recorder/job.h"
#include "recorder/launch.h"
#include "recorder/log.h"
#include "recorder/run.h"
#include "recorder/runtime.h"
#include "recorder/scheduler.h"
#include "recorder/sinks.h"
#include "recorder/syscalls/table.h"

enum { DESCRIPTOR = 1, CPU, SLICE, SEED, BUFFERING, IS_JOB, PROGRAM };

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
    scheduler_configure(strtoull(words[SLICE], NULL, 10), strtoull(words[SEED], NULL, 10));
    run_buffering = !strcmp(words[BUFFERING], "1");
    log_start(words[CPU], words + PROGRAM);

    job_set_up(launch(words + PROGRAM)->tid, !strcmp(words[IS_JOB], "1"));
    scheduler_run();
    log_record(RECORD_END, NULL, 0);
    log_flush();
    return 0;
}
