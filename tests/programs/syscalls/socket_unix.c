// A named Unix socket and the credentials of its peer.
#include "loopback.h"

#include <sys/un.h>

int main(void)
{
    struct sockaddr_un address = {AF_UNIX, "socket"};
    int server = MUST(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    int client = MUST(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    MUST(bind(server, &address, sizeof address));
    MUST(listen(server, 1));
    MUST(connect(client, &address, sizeof address));
    int accepted = MUST(accept(server, NULL, NULL));
    struct sockaddr_un *name = GUARDED(struct sockaddr_un);
    CHECK(getpeername(client, name, length_of(sizeof *name)) == 0 &&
          holds(name->sun_path, "socket"));
    struct ucred *peer = GUARDED(struct ucred);
    MUST(getsockopt(accepted, SOL_SOCKET, SO_PEERCRED, peer, length_of(sizeof *peer)));
    CHECK(peer->pid == getpid());
    MUST(close(client));
    FAILS(send(accepted, "x", 1, MSG_NOSIGNAL), EPIPE);
    return ok();
}
