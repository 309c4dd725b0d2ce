// A program that has no name in any file system.
#include "check.h"

#include <sys/sendfile.h>

int main(int argc, char **argv)
{
    if (argc > 1)
        return ok();
    int program = MUST(open(argv[0], O_RDONLY)), copy = MUST(memfd_create("copy", MFD_CLOEXEC));
    while (MUST(sendfile(copy, program, NULL, 1 << 20)) > 0)
        continue;
    MUST(fexecve(copy, (char *[]){"copy", "again", NULL}, environ));
    return 1;
}
