// A thread watches the buffer that another's blocking read fills, and writes just behind it.
#include "tasks.h"

static struct channel channel;
static volatile char *buffer;

static void *receive(UNUSED void *argument)
{
    CHECK(read(channel.reader, (char *)buffer, 64) == 4);
    return NULL;
}

int main(void)
{
    channel = make_pipe();
    buffer = guarded(64);
    pthread_t reader = start_thread(receive, NULL);
    nap();
    buffer[4] = 'k';
    put(channel.writer, "data");
    long spins = 0;
    while (buffer[3] != 'a')
        spins++;
    join(reader);
    CHECK(holds((char *)buffer, "datak"));
    say("%ld", spins);
    return ok();
}
