/* A thread and a child process each touch PAGES pages, write BYTES bytes and spin for 40 ms. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGES = 1000, PAGE = 4096, BYTES = 12345, SPIN_NS = 40000000 };

static inline __attribute__((always_inline)) void work(void)
{
    size_t size = (size_t)PAGES * PAGE;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += PAGE)
        memory[at] = 1;
    if (write(open("/dev/null", O_WRONLY), memory, BYTES) != BYTES)
        abort();
    struct timespec used;
    do {
        for (volatile int i = 0; i < 100000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (!used.tv_sec && used.tv_nsec < SPIN_NS);
}

__attribute__((noipa)) void *in_thread(void *result)
{
    work();
    return result;
}

__attribute__((noipa)) void in_child(void)
{
    work();
    _exit(0);
}

int main(void)
{
    if (fork() == 0)
        in_child();
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    wait(NULL);
    return 3;
}
