/* Runs the cases that are named, or all of them. */
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "cases.h"

static struct {
    const char *name;
    void (*run)(void);
} cases[128];
static int count;

void add_case(const char *name, void (*run)(void))
{
    cases[count].name = name;
    cases[count++].run = run;
}

struct job {
    void (*run)(long);
    long id;
};

static void *start(void *argument)
{
    struct job *job = argument;
    job->run(job->id);
    return NULL;
}

void both(void (*first)(long), void (*second)(long))
{
    struct job jobs[] = {{first, 0}, {second, 1}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, start, &jobs[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    for (int i = 0; i < count; i++) {
        int is_wanted = argc == 1, status;
        for (int j = 1; j < argc; j++)
            is_wanted |= !strcmp(argv[j], cases[i].name);
        if (!is_wanted)
            continue;
        pid_t child = fork();
        if (!child) {
            cases[i].run();
            exit(0);
        }
        waitpid(child, &status, 0);
        dprintf(1, "%s %d %d\n", cases[i].name, child,
                WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
}
