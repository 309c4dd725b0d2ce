// Processes that run in parallel begin to share memory and files, and each sees what it should.
#include "tasks.h"

enum { CHILDREN = 3, ROUNDS = 4 };

#ifndef WORK
#define WORK 500
#endif

static uint64_t churn(const volatile uint64_t *seen, volatile uint64_t *written)
{
    uint64_t hash = getpid();
    for (int i = 0; i < WORK; i++) {
        hash = hash * 31 + *seen;
        *written += hash >> 60;
    }
    return hash;
}

static void work(void)
{
    uint64_t own = 0, hash = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char name[] = {'a' + round, 0};
        int fd = MUST(open(name, O_RDWR));
        hash += churn(&own, &own);
        MUST(pwrite(fd, &hash, sizeof hash, 0));
        uint64_t *view = mmap(NULL, PAGE, PROT_READ, round % 2 ? MAP_SHARED : MAP_PRIVATE, fd, 0);
        hash += churn(view, &own);
        MUST(pwrite(fd, &hash, sizeof hash, 0));
        if (round % 2)
            MUST(mprotect(view, PAGE, READ_WRITE));
        hash += churn(view, round % 2 ? view : &own);
        MUST(munmap(view, PAGE));
        MUST(close(fd));
        say("%d %lx", round, hash);
    }
}

int main(void)
{
    pid_t children[CHILDREN];
    for (int round = 0; round < ROUNDS; round++)
        MUST(close(make_filled_file((char[]){'a' + round, 0}, PAGE, 1)));
    for (int i = 0; i < CHILDREN; i++)
        children[i] = start_child(work);
    for (int i = 0; i < CHILDREN; i++)
        CHECK(status_of(children[i]) == 0);
    return ok();
}
