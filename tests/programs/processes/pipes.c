// Several writers share a pipe and standard output; the reader sees one particular order.
#include "tasks.h"

static struct channel channel;

static void write_lines(void)
{
    for (int i = 0; i < 20; i++) {
        CHECK(write(channel.writer, &(pid_t){getpid()}, sizeof(pid_t)) == sizeof(pid_t));
        say("%d wrote", getpid());
    }
}

int main(void)
{
    channel = make_pipe();
    pid_t children[] = {start_child(write_lines), start_child(write_lines),
                        start_child(write_lines)};
    MUST(close(channel.writer));
    char *received = guarded(PAGE);
    long total = 0;
    for (long size; (size = MUST(read(channel.reader, received + total, PAGE - total)));)
        total += size;
    CHECK(total == 60 * sizeof(pid_t));
    for (size_t i = 0; i < COUNT(children); i++)
        CHECK(status_of(children[i]) == 0);
    return ok();
}
