/* A pointer goes bad with no instruction of its process writing to it. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int target;

int main(int argc, char **argv)
{
    int shared = !strcmp(argv[argc - 1], "shared");
    int flags = MAP_ANONYMOUS | (shared ? MAP_SHARED : MAP_PRIVATE);
    int *volatile *place = mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags, -1, 0);
    *place = &target;
    if (!shared) {
        madvise((void *)place, 4096, MADV_DONTNEED);
    } else if (fork() == 0) {
        *place = NULL;
        _exit(0);
    }
    wait(NULL);
    return **place;
}
