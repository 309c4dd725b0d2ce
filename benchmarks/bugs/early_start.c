/* Order: a thread uses a log that its creator opens only after starting it. */
#include "bug.h"

static struct log {
    int lines;
} *journal;

static void *compute(void *unused)
{
    work(200000);
    journal->lines++;
    return unused;
}

int main(void)
{
    if (MENDED)
        journal = calloc(1, sizeof *journal);
    pthread_t worker = start(compute, NULL);
    if (!MENDED)
        journal = calloc(1, sizeof *journal);
    join(worker);
    assert(journal->lines == 1);
}
