/* File race between processes: both find that a folder is missing, and both make it. */
#include "bug.h"

#include <sys/stat.h>

static int compile(const char *cache, unsigned size)
{
    work(size);
    if (access(cache, F_OK) == 0 || mkdir(cache, 0700) == 0 || (MENDED && errno == EEXIST))
        return 0;
    perror(cache);
    return 1;
}

int main(void)
{
    char folder[] = "/tmp/mkdir-race-XXXXXX", cache[64];
    if (mkdtemp(folder) == NULL)
        abort();
    snprintf(cache, sizeof cache, "%s/cache", folder);
    if (fork() == 0)
        return compile(cache, 300000);
    int failed = compile(cache, 1000), status;
    wait(&status);
    rmdir(cache);
    rmdir(folder);
    return failed || status != 0;
}
