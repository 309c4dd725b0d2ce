// A process that never maps a file writes and truncates it under another's private mapping.
#include "faults.h"

static struct channel go;

static void change_file(void)
{
    int fd = MUST(open("data", O_WRONLY));
    expect(go.reader, "w");
    put(fd, "n");
    expect(go.reader, "t");
    MUST(ftruncate(fd, 0));
}

int main(void)
{
    int fd = make_file("data", "o");
    go = make_pipe();
    pid_t child = start_child(change_file);
    volatile char *map = MUST(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, 0));
    CHECK(*map == 'o');
    put(go.writer, "w");
    long spins = 0;
    while (*map != 'n')
        spins++;
    say("%ld", spins);
    put(go.writer, "t");
    CHECK(status_of(child) == 0 && signal_from(load, (char *)map) == SIGBUS);
    return ok();
}
