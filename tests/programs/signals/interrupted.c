// Without SA_RESTART a handler ends a blocking call, and sleeps report the time left.
#include "tasks.h"

#include <sys/epoll.h>
#include <sys/select.h>

int main(void)
{
    struct channel idle = make_pipe();
    on_signal(SIGALRM, count_signal, 0);
    alarm_every(5);
    char *buffer = guarded(8);
    FAILS(read(idle.reader, buffer, 8), EINTR);
    CHECK(is_filled(buffer, 8, POISON));
    FAILS(pause(), EINTR);
    FAILS(futex(&(int){0}, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0), EINTR);
    FAILS(recv(make_socket_pair(SOCK_STREAM).reader, buffer, 8, 0), EINTR);

    // A write that has begun returns what it has done.
    int capacity = MUST(fcntl(idle.writer, F_GETPIPE_SZ));
    long written = write(idle.writer, map_alone(2 * capacity), 2 * capacity);
    CHECK(written > 0 && written <= capacity);

    // These are not restarted even on request.
    on_signal(SIGALRM, count_signal, SA_RESTART);
    struct timespec *left = GUARDED(struct timespec);
    FAILS(nanosleep(MILLISECONDS(500000), left), EINTR);
    CHECK(left->tv_sec > 400 && left->tv_sec <= 500);
    struct timeval *timeout = guarded_copy(&(struct timeval){.tv_sec = 500}, sizeof *timeout);
    FAILS(syscall(SYS_select, 0, NULL, NULL, NULL, timeout), EINTR);
    struct pollfd *wanted =
        guarded_copy(&(struct pollfd){make_pipe().reader, POLLIN, -1}, sizeof *wanted);
    FAILS(poll(wanted, 1, -1), EINTR);
    FAILS(epoll_wait(MUST(epoll_create1(0)), GUARDED(struct epoll_event), 1, -1), EINTR);
    alarm_every(0);
    return ok();
}
