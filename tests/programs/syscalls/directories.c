// Names: making, listing, moving and removing them.
#include "check.h"

#include <dirent.h>

int main(void)
{
    MUST(mkdir("folder", 0700));
    int folder = MUST(open("folder", O_DIRECTORY));
    make_file("folder/a", "a");
    MUST(linkat(folder, "a", folder, "b", 0));
    MUST(symlinkat("target", folder, "c"));
    MUST(mkfifoat(folder, "d", 0600));
    MUST(rename("folder/b", "folder/e"));
    FAILS(rmdir("folder"), ENOTEMPTY);

    char *target = guarded(4);
    CHECK(readlinkat(folder, "c", target, 4) == 4 && holds(target, "targ"));
    CHECK(readlink("folder/c", guarded(16), 16) == 6);

    char *entries = guarded(512);
    int count = 0;
    long size = MUST(syscall(SYS_getdents64, folder, entries, 512));
    for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
        count++;
    CHECK(count == 6);
    MUST(lseek(folder, 0, SEEK_SET));
    FAILS(syscall(SYS_getdents64, folder, guarded(8), 8), EINVAL);
    CHECK(syscall(SYS_getdents, folder, guarded(512), 512) > 0);

    MUST(fchdir(folder));
    CHECK(strstr(getcwd(guarded(PATH_MAX), PATH_MAX), "/folder"));
    FAILS(syscall(SYS_getcwd, guarded(2), 2), ERANGE);
    MUST(unlink("e"));
    MUST(chdir(".."));
    return ok();
}
