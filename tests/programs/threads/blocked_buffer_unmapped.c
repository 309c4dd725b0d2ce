// The buffer of a blocking read goes away before the data comes.
#include "tasks.h"

static struct channel channel;

static void *receive(void *argument)
{
    FAILS(read(channel.reader, argument, 4), EFAULT);
    return NULL;
}

int main(void)
{
    channel = make_pipe();
    char *buffer = map_alone(PAGE);
    pthread_t reader = start_thread(receive, buffer);
    nap();
    MUST(munmap(buffer, PAGE));
    put(channel.writer, "data");
    join(reader);
    return ok();
}
