#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "recorder/buffers.h"
#include "recorder/syscalls/table.h"
#include "recorder/tracee.h"

/* With MSG_TRUNC the result can count bytes that were not written. */
static enum buffer_use use_for(uint64_t flags)
{
    return flags & MSG_TRUNC ? BUFFER_WHOLE : BUFFER_FROM_RESULT;
}

static void prepare_recvfrom(struct task *task, struct call *call)
{
    call->waits_for_all = call->arguments[3] & MSG_WAITALL;
    buffers_add(task,
                (struct buffer){call->arguments[1], call->arguments[2], use_for(call->arguments[3]),
                                .parent = IN_ARGUMENT, .slot = 1});
}

/* The buffers of the header that lies at `offset` in the buffer `parent`. */
static void add_message(struct task *task, int parent, size_t offset, const struct msghdr *message,
                        enum buffer_use use)
{
    buffers_add(task, (struct buffer){(uintptr_t)message->msg_name,
                                      lesser(message->msg_namelen, sizeof(struct sockaddr_storage)),
                                      BUFFER_WHOLE, .parent = parent,
                                      .slot = offset + offsetof(struct msghdr, msg_name)});
    buffers_add(task, (struct buffer){(uintptr_t)message->msg_control, message->msg_controllen,
                                      BUFFER_WHOLE, .parent = parent,
                                      .slot = offset + offsetof(struct msghdr, msg_control)});
    buffers_add_vector(
        task,
        (struct buffer){(uintptr_t)message->msg_iov,
                        lesser(message->msg_iovlen, UINT32_MAX) * sizeof(struct iovec),
                        BUFFER_INPUT, .parent = parent,
                        .slot = offset + offsetof(struct msghdr, msg_iov)},
        use);
}

static void prepare_recvmsg(struct task *task, struct call *call)
{
    struct msghdr message;
    call->waits_for_all = call->arguments[2] & MSG_WAITALL;
    if (tracee_read_value(task, call->arguments[1], &message))
        add_message(task, buffers_add_argument(task, 1, sizeof message), 0, &message,
                    use_for(call->arguments[2]));
}

static void prepare_recvmmsg(struct task *task, struct call *call)
{
    static struct mmsghdr messages[MAX_VECTOR_LENGTH];
    size_t size = lesser((uint32_t)call->arguments[2], COUNT_OF(messages)) * sizeof *messages;
    if ((uint32_t)call->arguments[2] > COUNT_OF(messages))
        call->kernel_arguments[2] = COUNT_OF(messages);
    call->waits_for_all = true;
    int parent = buffers_add_argument(task, 1, size);
    size_t count = tracee_read(task, call->arguments[1], messages, size) / sizeof *messages;
    for (size_t i = 0; i < count; i++)
        add_message(task, parent, i * sizeof *messages, &messages[i].msg_hdr, BUFFER_WHOLE);
}

static void prepare_getsockopt(struct task *task, struct call *call)
{
    enum { ZEROCOPY_RECEIVE = 35, FILTER_INSTRUCTION_SIZE = 8 };
    int level = call->arguments[1], option = call->arguments[2];
    uint32_t count;
    if (level == IPPROTO_TCP && option == ZEROCOPY_RECEIVE)
        call_answer(call, -ENOPROTOOPT); /* it maps pages */
    /* This one's length is in instructions. */
    if (level == SOL_SOCKET && option == SO_GET_FILTER &&
        tracee_read_value(task, call->arguments[4], &count))
        buffers_add_argument(task, 3, (uint64_t)count * FILTER_INSTRUCTION_SIZE);
}

const struct syscall socket_syscalls[] = {
    PLAIN(socket),
    PLAIN(bind),
    PLAIN(listen),
    PLAIN(shutdown),
    PLAIN(setsockopt),
    CALL(socketpair, .writes = {FIXED(3, int[2])}),
    CALL(connect, WAITS_FOR_PEER),
    CALL(accept, WAITS_FOR_PEER, .writes = {SOCKET_DATA(1, 2)}),
    CALL(accept4, WAITS_FOR_PEER, .writes = {SOCKET_DATA(1, 2)}),
    CALL(getsockname, .writes = {SOCKET_DATA(1, 2)}),
    CALL(getpeername, .writes = {SOCKET_DATA(1, 2)}),
    CALL(getsockopt, .writes = {SOCKET_DATA(3, 4)}, .prepare = prepare_getsockopt),
    CALL(sendto, WAITS_FOR_PEER, .buffered = GATE_SEND, .sink = {.data = DATA_BUFFER}),
    CALL(sendmsg, WAITS_FOR_PEER, .buffered = GATE_SEND, .sink = {.data = DATA_MESSAGE}),
    CALL(sendmmsg, WAITS_FOR_PEER, .sink = {.data = DATA_UNSEEN},
         .writes = {ARRAY(1, 2, struct mmsghdr)}, .reason = "fails with ENOSYS on standard output"),
    CALL(recvfrom, WAITS_FOR_PEER, .buffered = GATE_RECEIVE, .writes = {SOCKET_DATA(4, 5)},
         .prepare = prepare_recvfrom),
    CALL(recvmsg, WAITS_FOR_PEER, .prepare = prepare_recvmsg),
    CALL(recvmmsg, WAITS_FOR_PEER, .writes = {FIXED(4, struct timespec)},
         .prepare = prepare_recvmmsg),
    END_OF_ROWS,
};
