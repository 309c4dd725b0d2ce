/* Waiting for descriptors. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/time.h>

#include "recorder/buffers.h"
#include "recorder/proc.h"
#include "recorder/syscalls/table.h"

static void prepare_select(struct task *task, struct call *call)
{
    enum { WORD_BITS = 64, USUAL_LIMIT = 1024 };
    uint64_t count = (int)call->arguments[0] < 0 ? 0 : (int)call->arguments[0];
    /* Programs pass their limit on descriptors; the kernel looks only as far as their table goes.
     */
    if (count > USUAL_LIMIT)
        count = lesser(count, proc_keyed_number(proc_path(task->tid, "status"), "\nFDSize:", 10));
    for (unsigned argument = 1; argument <= 3; argument++)
        buffers_add_argument(task, argument,
                             (count + WORD_BITS - 1) / WORD_BITS * sizeof(uint64_t));
}

#define EPOLL_WAIT(call, kind, gate)                                                               \
    CALL(call, .blocking = MAY_BLOCK, .writes = {RESULT(1, 2, struct epoll_event)},                \
         .timeout = {kind, 3}, .buffered = (gate))

const struct syscall polling_syscalls[] = {
    CALL(poll, .buffered = GATE_POLL, .blocking = MAY_BLOCK,
         .writes = {ARRAY(0, 1, struct pollfd)}),
    CALL(ppoll, .blocking = MAY_BLOCK,
         .writes = {ARRAY(0, 1, struct pollfd), FIXED(2, struct timespec)}),
    CALL(select, .blocking = MAY_BLOCK, .writes = {FIXED(4, struct timeval)},
         .prepare = prepare_select),
    CALL(pselect6, .blocking = MAY_BLOCK, .writes = {FIXED(4, struct timespec)},
         .prepare = prepare_select),
    PLAIN(epoll_create),
    PLAIN(epoll_create1),
    CALL(epoll_ctl, .buffered = GATE_QUICK),
    EPOLL_WAIT(epoll_wait, TIMEOUT_MILLISECONDS, GATE_EPOLL),
    EPOLL_WAIT(epoll_pwait, TIMEOUT_MILLISECONDS, GATE_EPOLL),
    EPOLL_WAIT(epoll_pwait2, TIMEOUT_TIMESPEC, GATE_SHUT),
    PLAIN(eventfd),
    PLAIN(eventfd2),
    END_OF_ROWS,
};
