#include "calls.h"
#include <arpa/inet.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

static char buffer[4096];

static void connections(void)
{
    struct sockaddr_un path = {AF_UNIX, "socket"};
    int server = (int)CALL(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
    CALL(bind, server, &path, sizeof path);
    CALL(listen, server, 5);
    int client = (int)CALL(socket, AF_UNIX, SOCK_STREAM);
    CALL(connect, client, &path, sizeof path);
    CALL(accept4, server, buffer, &(int){128}, SOCK_CLOEXEC);
    CALL(accept, server, buffer, &(int){128});
    CALL(accept, server, NULL, NULL);
    CALL(getpeername, client, buffer, &(int){128});
    CALL(getpeername, client, buffer, &(int){4});
    CALL(getpid);
    CALL(getsockopt, client, SOL_SOCKET, SO_PEERCRED, buffer, &(int){12});
    CALL(shutdown, client, SHUT_WR);

    int tcp = (int)CALL(socket, AF_INET, SOCK_STREAM, IPPROTO_TCP);
    CALL(setsockopt, tcp, SOL_SOCKET, SO_REUSEADDR, &(int){1}, 4);
    CALL(setsockopt, tcp, SOL_TCP, TCP_NODELAY, &(int){1}, 4);
    CALL(setsockopt, tcp, SOL_SOCKET, SO_LINGER, ((int[]){1, 2}), 8);
    CALL(setsockopt, tcp, SOL_SOCKET, SO_RCVTIMEO, TIME(1, 0), 16);
    CALL(setsockopt, tcp, SOL_IP, IP_TTL, &(int){9}, 4);
    CALL(setsockopt, tcp, SOL_IPV6, IPV6_V6ONLY, &(int){1}, 4);
    CALL(getsockopt, tcp, SOL_SOCKET, SO_ERROR, buffer, &(int){8});
    CALL(getsockopt, tcp, SOL_SOCKET, SO_TYPE, buffer, &(int){4});
    CALL(getsockopt, -1, SOL_SOCKET, SO_TYPE, buffer, &(int){4});
    CALL(getsockname, tcp, buffer, &(int){16});
    CALL(socket, AF_INET, SOCK_DGRAM);
    CALL(socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    CALL(socket, 999, 9, 9);
}

/* With no descriptor, so that nothing is bound. */
static void addresses(void)
{
    struct sockaddr_in four = {AF_INET, htons(8080), {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_in6 six = {AF_INET6, htons(8080), 0, IN6ADDR_LOOPBACK_INIT, 0};
    CALL(bind, -1, &four, sizeof four);
    CALL(bind, -1, &four, 6);
    CALL(bind, -1, &four, 1);
    CALL(bind, -1, &six, sizeof six);
    inet_pton(AF_INET6, "::ffff:127.0.0.1", &six.sin6_addr);
    CALL(bind, -1, &six, 24);
    CALL(bind, -1, (&(struct sockaddr_un){AF_UNIX, "\0abstract"}), 12);
    CALL(bind, -1, (&(struct sockaddr_nl){AF_NETLINK, 0, 0, 0}), 12);
    CALL(bind, -1, (&(struct sockaddr){AF_UNSPEC, "x"}), 16);
    CALL(bind, -1, BAD, 16);
}

static void messages(int ends[2])
{
    CALL(sendto, ends[0], "hello", 5, MSG_NOSIGNAL | MSG_DONTWAIT);
    CALL(recvfrom, ends[1], buffer, 2, MSG_PEEK | MSG_TRUNC);
    CALL(recvfrom, ends[1], buffer, 100, 0, buffer + 100, &(int){128});
    CALL(recvfrom, ends[1], buffer, 100, MSG_DONTWAIT, buffer + 100, &(int){128});
    struct {
        struct cmsghdr header;
        int fds[2];
    } rights = {{sizeof rights, SOL_SOCKET, SCM_RIGHTS}, {ends[0], ends[1]}};
    struct iovec part = {strcpy(buffer, "message"), 7};
    struct msghdr message = {NULL, 0, &part, 1, &rights, sizeof rights, 0};
    CALL(sendmsg, ends[0], &message);
    message.msg_name = buffer + 100;
    message.msg_namelen = 128;
    part.iov_len = 4;
    CALL(recvmsg, ends[1], &message, MSG_CMSG_CLOEXEC);
    CALL(recvmsg, ends[1], &message, MSG_DONTWAIT);
    CALL(sendmsg, ends[0], BAD);
    struct mmsghdr many[2] = {{{.msg_iov = &part, .msg_iovlen = 1}, 0}};
    CALL(sendmmsg, ends[0], many, 2);
    CALL(recvmmsg, ends[1], many, 2);
}

static void waiting(int ends[2])
{
    struct pollfd polled[] = {{ends[0], POLLIN | POLLOUT, 0}, {-1, POLLIN, 0}, {99, 0, 0}};
    CALL(poll, polled, 3, -1);
    CALL(poll, polled + 1, 1, 0);
    CALL(poll, NULL, 0, 0);
    CALL(poll, BAD, 1, 0);
    CALL(ppoll, polled, 1, TIME(0, 0), &(long){2}, 8);
    long both = 1L << ends[0] | 1L << ends[1];
    CALL(select, ends[1] + 1, &(long){both}, &(long){both}, NULL, TIME(0, 0));
    CALL(select, ends[1] + 1, &(long){both}, NULL, &(long){0}, TIME(0, 1));
    CALL(pselect6, ends[1] + 1, NULL, &(long){both}, NULL, NULL, ((long[]){(long)&(long){2}, 8}));
    CALL(select, -1, BAD);
    int epoll = (int)CALL(epoll_create1, EPOLL_CLOEXEC);
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLET, {.u64 = 1L << 32 | 5}};
    CALL(epoll_ctl, epoll, EPOLL_CTL_ADD, ends[0], &event);
    CALL(epoll_wait, epoll, buffer, 8, -1);
    CALL(epoll_pwait, epoll, buffer, 8, 0, NULL, 8);
    CALL(epoll_ctl, epoll, EPOLL_CTL_DEL, ends[0], &event);
    CALL(eventfd2, 1, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
}

int main(void)
{
    start();
    int ends[2];
    CALL(socketpair, AF_UNIX, SOCK_DGRAM, 0, ends);
    connections();
    addresses();
    messages(ends);
    waiting(ends);
    return 0;
}
