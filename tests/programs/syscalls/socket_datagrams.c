// Datagrams that do not fit, with their sender and control data.
#include "loopback.h"

int main(void)
{
    struct sockaddr_in to, from;
    int receiver = bind_loopback(SOCK_DGRAM, &to), sender = bind_loopback(SOCK_DGRAM, &from);
    MUST(setsockopt(receiver, SOL_SOCKET, SO_TIMESTAMP, &(int){1}, sizeof(int)));
    for (int i = 0; i < 2; i++)
        CHECK(sendto(sender, "0123456789", 10, 0, &to, sizeof to) == 10);

    char *start = guarded(4);
    struct sockaddr_in *source = GUARDED(struct sockaddr_in);
    CHECK(recvfrom(receiver, start, 4, MSG_TRUNC, source, length_of(sizeof *source)) == 10);
    CHECK(holds(start, "0123") && source->sin_port == from.sin_port);

    struct iovec parts[] = {{guarded(2), 2}, {guarded(3), 3}};
    struct msghdr *message = GUARDED(struct msghdr);
    *message = (struct msghdr){.msg_name = guarded(6),
                               .msg_namelen = 6,
                               .msg_iov = parts,
                               .msg_iovlen = 2,
                               .msg_control = guarded(128),
                               .msg_controllen = 128};
    CHECK(recvmsg(receiver, message, MSG_TRUNC) == 10 && holds(parts[1].iov_base, "234"));
    CHECK(message->msg_flags == MSG_TRUNC && message->msg_namelen == sizeof from);
    CHECK(message->msg_controllen == CMSG_SPACE(sizeof(struct timeval)));
    CHECK(((struct cmsghdr *)message->msg_control)->cmsg_type == SCM_TIMESTAMP);
    FAILS(recv(receiver, guarded(4), 4, MSG_DONTWAIT), EAGAIN);
    return ok();
}
