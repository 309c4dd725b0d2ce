// Does the one thing that its argument names, and that no ELFie can do.
#define _GNU_SOURCE
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **words)
{
    const char *what = words[count - 1];
    if (!strcmp(what, "exec"))
        execl(words[0], words[0], "nothing", NULL);
    if (!strcmp(what, "fork") && fork() == 0)
        _exit(0);
    if (!strcmp(what, "trap")) {
        signal(SIGTRAP, _exit);
        __asm__ volatile("int3");
    }
    if (!strcmp(what, "alias")) {
        char *one = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        return *(char *)mremap(one, 0, 4096, MREMAP_MAYMOVE);
    }
}
