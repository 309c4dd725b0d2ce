/* Use after free: a worker reports that a request is done, and then touches it once more. */
#include "bug.h"

#include <semaphore.h>

struct request {
    int *completions; /* free() writes over the first words */
    sem_t done;
};

static void *handle(void *argument)
{
    struct request *request = argument;
    work(1000);
    if (MENDED)
        ++*request->completions;
    sem_post(&request->done);
    if (!MENDED)
        ++*request->completions;
    return NULL;
}

int main(void)
{
    static int completions;
    struct request *request = malloc(sizeof *request);
    request->completions = &completions;
    sem_init(&request->done, 0, 0);
    pthread_t worker = start(handle, request);
    work(3000000);
    sem_wait(&request->done);
    work(20000);
    free(request);
    join(worker);
    assert(completions == 1);
}
