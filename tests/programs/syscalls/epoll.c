// Each way to wait on an epoll descriptor, with an eventfd to wait for.
#include "tasks.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

int main(void)
{
    int epoll = MUST(epoll_create1(0)), counter = MUST(eventfd(0, 0));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, counter, &(struct epoll_event){EPOLLIN, {.u64 = 42}}));
    CHECK(epoll_wait(epoll, GUARDED(struct epoll_event), 1, 2) == 0);
    MUST(eventfd_write(counter, 7));

    struct epoll_event *events = guarded(4 * sizeof *events);
    CHECK(epoll_wait(epoll, events, 4, -1) == 1 && events->data.u64 == 42);
    sigset_t blocked = only(SIGUSR1);
    CHECK(epoll_pwait(epoll, GUARDED(struct epoll_event), 1, -1, &blocked) == 1);
    events = GUARDED(struct epoll_event);
    if (SUPPORTED(epoll_pwait2(epoll, events, 1, MILLISECONDS(5), NULL)))
        CHECK(events->events == EPOLLIN);
    FAILS(syscall(SYS_epoll_wait, epoll, BAD_POINTER, 1, 0), EFAULT);
    eventfd_t *value = GUARDED(eventfd_t);
    CHECK(eventfd_read(counter, value) == 0 && *value == 7);
    return ok();
}
