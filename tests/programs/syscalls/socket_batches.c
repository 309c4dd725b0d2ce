// sendmmsg writes too: each message's length.
#include "check.h"

int main(void)
{
    struct channel pair = make_socket_pair(SOCK_DGRAM);
    struct iovec texts[] = {{"one", 3}, {"three", 5}}, buffers[3];
    struct mmsghdr *sent = guarded(2 * sizeof *sent), *received = guarded(3 * sizeof *received);
    for (int i = 0; i < 2; i++)
        sent[i].msg_hdr = (struct msghdr){.msg_iov = &texts[i], .msg_iovlen = 1};
    CHECK(sendmmsg(pair.writer, sent, 2, 0) == 2 && sent[0].msg_len == 3 && sent[1].msg_len == 5);

    for (int i = 0; i < 3; i++) {
        buffers[i] = (struct iovec){guarded(4), 4};
        received[i].msg_hdr = (struct msghdr){.msg_iov = &buffers[i], .msg_iovlen = 1};
    }
    struct timespec *timeout = guarded_copy(MILLISECONDS(50000), sizeof *timeout);
    CHECK(recvmmsg(pair.reader, received, 3, MSG_WAITFORONE, timeout) == 2);
    CHECK(received[0].msg_len == 3 && holds(buffers[0].iov_base, "one"));
    CHECK(received[1].msg_hdr.msg_flags == MSG_TRUNC && holds(buffers[1].iov_base, "thre"));
    CHECK(is_filled(buffers[2].iov_base, 4, POISON));
    return ok();
}
