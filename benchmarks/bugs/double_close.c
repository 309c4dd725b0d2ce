/* Descriptor reuse: a descriptor is closed twice, and in between another thread is given it. */
#include "bug.h"

static void *read_settings(void *unused)
{
    int fd = open("/dev/null", O_RDONLY);
    FILE *file = fdopen(fd, "r");
    assert(file != NULL);
    int first = fgetc(file);
    assert(first == EOF);
    fclose(file);
    if (!MENDED)
        close(fd);
    return unused;
}

static void *write_log(void *unused)
{
    work(200000);
    int fd = open("/dev/null", O_WRONLY);
    ssize_t written = write(fd, "started\n", 8);
    assert(written == 8);
    close(fd);
    return unused;
}

int main(void)
{
    pthread_t reader = start(read_settings, NULL), writer = start(write_log, NULL);
    join(reader);
    join(writer);
}
