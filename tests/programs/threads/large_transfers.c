// Blocking transfers are whole, however small the kernel's buffer or the recorder's.
#include "tasks.h"

#define SIZE (3L << 20)

static struct channel channel;

static void *send_all(void *argument)
{
    CHECK(write(channel.writer, argument, SIZE) == SIZE);
    return NULL;
}

int main(void)
{
    char *sent = map_alone(SIZE), *received = map_alone(SIZE);
    for (long at = 0; at < SIZE; at += PAGE)
        sent[at] = at / PAGE % 255 + 1;

    channel = make_socket_pair(SOCK_STREAM);
    pthread_t sender = start_thread(send_all, sent);
    CHECK(recv(channel.reader, received, SIZE, MSG_WAITALL) == SIZE);
    join(sender);
    for (long at = 0; at < SIZE; at += PAGE)
        CHECK(received[at] == sent[at]);

    channel = make_pipe();
    received = map_alone(SIZE);
    sender = start_thread(send_all, sent);
    for (long done = 0; done < SIZE;)
        done += MUST(read(channel.reader, received + done, SIZE - done));
    join(sender);
    for (long at = 0; at < SIZE; at += PAGE)
        CHECK(received[at] == sent[at]);
    CHECK(!(fcntl(channel.writer, F_GETFL) & O_NONBLOCK));
    return ok();
}
