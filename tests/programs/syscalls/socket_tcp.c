// A connection over loopback, with its addresses and options.
#include "loopback.h"

#include <netinet/tcp.h>

int main(void)
{
    struct sockaddr_in address;
    int server = bind_loopback(SOCK_STREAM, &address);
    MUST(listen(server, 2));
    int client = MUST(socket(AF_INET, SOCK_STREAM, 0));
    MUST(connect(client, &address, sizeof address));
    struct sockaddr_in *peer = GUARDED(struct sockaddr_in), *own = GUARDED(struct sockaddr_in);
    int accepted = MUST(accept4(server, peer, length_of(sizeof *peer), SOCK_CLOEXEC));
    MUST(getsockname(client, own, length_of(sizeof *own)));
    CHECK(own->sin_port == peer->sin_port);

    // A cut address reports its full length, which is more than was written.
    socklen_t *length = length_of(4);
    CHECK(syscall(SYS_getpeername, client, guarded(4), length) == 0 && *length == sizeof address);
    MUST(connect(MUST(socket(AF_INET, SOCK_STREAM, 0)), &address, sizeof address));
    length = length_of(2);
    CHECK(syscall(SYS_accept, server, guarded(2), length) >= 0 && *length == sizeof address);

    MUST(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    int *option = guarded(16);
    length = length_of(16);
    MUST(getsockopt(client, IPPROTO_TCP, TCP_NODELAY, option, length));
    CHECK(*option == 1 && *length == sizeof(int));
    MUST(getsockopt(client, IPPROTO_TCP, TCP_INFO, guarded(64), length_of(64)));

    // On a stream, MSG_TRUNC discards the data without writing it.
    put(client, "dropkeep");
    char *buffer = guarded(4);
    CHECK(recv(accepted, buffer, 4, MSG_TRUNC) == 4 && is_filled(buffer, 4, POISON));
    CHECK(recv(accepted, buffer, 4, MSG_PEEK) == 4 && holds(buffer, "keep"));
    expect(accepted, "keep");
    MUST(shutdown(client, SHUT_WR));
    CHECK(recv(accepted, buffer, 4, 0) == 0);
    return ok();
}
