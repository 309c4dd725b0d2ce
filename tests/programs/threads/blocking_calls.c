// Each of these blocks until another thread acts, so a recorder has to let that thread run.
#include "loopback.h"
#include "tasks.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>

static struct sockaddr_in address;
static int counter, locked;

static void *release_each(UNUSED void *argument)
{
    nap();
    put(MUST(open("fifo", O_WRONLY)), "fifo");
    nap();
    MUST(connect(MUST(socket(AF_INET, SOCK_STREAM, 0)), &address, sizeof address));
    nap();
    MUST(flock(locked, LOCK_UN));
    nap();
    MUST(fcntl(locked, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK}));
    nap();
    MUST(eventfd_write(counter, 1));
    return NULL;
}

int main(void)
{
    MUST(mkfifo("fifo", 0600));
    int server = bind_loopback(SOCK_STREAM, &address), epoll = MUST(epoll_create1(0));
    MUST(listen(server, 1));
    counter = MUST(eventfd(0, 0));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &(struct epoll_event){.events = EPOLLIN}));
    struct flock whole = {.l_type = F_WRLCK};
    locked = make_file("lock", "");
    MUST(flock(locked, LOCK_EX));
    MUST(fcntl(locked, F_OFD_SETLK, &whole));

    pthread_t releaser = start_thread(release_each, NULL);
    expect(MUST(open("fifo", O_RDONLY)), "fifo");
    MUST(accept(server, GUARDED(struct sockaddr), length_of(sizeof address)));
    int other = MUST(open("lock", O_RDWR));
    MUST(flock(other, LOCK_EX));
    MUST(fcntl(other, F_OFD_SETLKW, &whole));
    CHECK(epoll_wait(epoll, GUARDED(struct epoll_event), 1, -1) == 1);
    join(releaser);
    return ok();
}
