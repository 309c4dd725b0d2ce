// The program sees itself, not the recorder, in /proc and in its auxiliary vector.
#include "check.h"

#include <sys/auxv.h>

int main(UNUSED int argc, char **argv)
{
    char *path = guarded(PATH_MAX);
    path[MUST(readlink("/proc/self/exe", path, PATH_MAX - 1))] = '\0';
    CHECK(strcmp(basename(path), "proc_self") == 0);
    expect(MUST(open("/proc/self/comm", O_RDONLY)), "proc_self\n");
    expect(MUST(open("/proc/self/cmdline", O_RDONLY)), argv[0]);
    CHECK(read(MUST(open("/proc/self/maps", O_RDONLY)), guarded(PAGE), PAGE) > 0);
    CHECK(strcmp((char *)getauxval(AT_EXECFN), argv[0]) == 0 && getauxval(AT_PAGESZ) == PAGE);
    show((void *)getauxval(AT_RANDOM), 16);
    return ok();
}
