// The runtime makes a call by itself only once it knows the buffer, so each is made several times.
#include "tasks.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

static char buffer[2 * PAGE];

static void take(int fd, const char *text)
{
    memset(buffer, POISON, sizeof buffer);
    CHECK(read(fd, buffer, sizeof buffer) == (ssize_t)strlen(text) && holds(buffer, text));
    show(buffer, 16);
}

static void write_to_a_mapped_file(void)
{
    int fd = make_file("mapped", "first");
    MUST(pwrite(fd, "!", 1, 5));
    const char *view = map_file(fd, PAGE, MAP_PRIVATE);
    MUST(pwrite(fd, "later", 5, 0));
    CHECK(holds(view, "later!"));
    int again = MUST(open("mapped", O_WRONLY | O_TRUNC));
    put(again, "ab");
    CHECK(holds(view, "ab") && !view[2]);
    show(view, 8);
    MUST(close(again));
    MUST(close(fd));
}

static void *send_late(void *fd)
{
    nap();
    put((int)(long)fd, "late");
    return NULL;
}

static void wait_for_a_peer(int from, int to)
{
    put(to, "ready");
    take(from, "ready");
    pthread_t sender = start_thread(send_late, (void *)(long)to);
    take(from, "late");
    join(sender);
    MUST(fcntl(from, F_SETFL, O_NONBLOCK));
    FAILS(read(from, buffer, sizeof buffer), EAGAIN);
    MUST(fcntl(from, F_SETFL, 0));
}

static void receive_no_less_than_is_asked(int from, int to)
{
    MUST(setsockopt(from, SOL_SOCKET, SO_RCVLOWAT, &(int){6}, sizeof(int)));
    put(to, "so");
    pthread_t sender = start_thread(send_late, (void *)(long)to);
    CHECK(recv(from, buffer, sizeof buffer, 0) == 6 && holds(buffer, "solate"));
    join(sender);
    MUST(setsockopt(from, SOL_SOCKET, SO_RCVLOWAT, &(int){1}, sizeof(int)));
}

static void poll_for(int from, int to)
{
    static struct epoll_event events[4];
    static struct pollfd wanted;
    int poller = MUST(epoll_create1(0));
    MUST(epoll_ctl(poller, EPOLL_CTL_ADD, from, &(struct epoll_event){EPOLLIN, {.u64 = 77}}));
    wanted = (struct pollfd){from, POLLIN, POLLERR};
    CHECK(poll(&wanted, 1, 0) == 0 && !wanted.revents && epoll_wait(poller, events, 4, 0) == 0);
    pthread_t sender = start_thread(send_late, (void *)(long)to);
    for (int i = 0; i < 2; i++) {
        events[0].data.u64 = 0;
        CHECK(epoll_wait(poller, events, 4, -1) == 1 && events[0].data.u64 == 77);
    }
    CHECK(poll(&wanted, 1, 0) == 1 && wanted.revents == POLLIN);
    take(from, "late");
    join(sender);
    MUST(close(poller));
}

static void *open_for_writing(UNUSED void *nothing)
{
    int fd = MUST(open("fifo", O_WRONLY));
    put(fd, "named");
    MUST(close(fd));
    return NULL;
}

static void open_a_fifo(void)
{
    pthread_t writer = start_thread(open_for_writing, NULL);
    int fd = MUST(open("fifo", O_RDONLY));
    take(fd, "named");
    join(writer);
    MUST(close(fd));
}

static void read_into_a_page_that_has_gone(int from, int to)
{
    char *pages = map_anonymous(2 * PAGE, MAP_PRIVATE);
    for (int round = 0; round < 3; round++) {
        if (round == 2)
            MUST(mprotect(pages + PAGE, PAGE, PROT_READ));
        memset(pages, POISON, PAGE);
        put(to, "straddling");
        if (read(from, pages + PAGE - 4, 10) < 0)
            take(from, "straddling");
        show(pages + PAGE - 4, 10);
    }
}

int main(void)
{
    int pipes[2], sockets[2], counter = MUST(eventfd(0, 0));
    MUST(pipe(pipes));
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets));
    MUST(mkfifo("fifo", 0600));
    for (int round = 0; round < 3; round++) {
        write_to_a_mapped_file();
        MUST(unlink("mapped"));
        wait_for_a_peer(pipes[0], pipes[1]);
        wait_for_a_peer(sockets[0], sockets[1]);
        receive_no_less_than_is_asked(sockets[0], sockets[1]);
        poll_for(pipes[0], pipes[1]);
        open_a_fifo();
        read_into_a_page_that_has_gone(pipes[0], pipes[1]);
        MUST(eventfd_write(counter, 'a' + round));
        CHECK(read(counter, buffer, 8) == 8 && buffer[0] == 'a' + round);
    }
    return ok();
}
