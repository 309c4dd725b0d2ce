// Requests on pipes, files and sockets.
#include "check.h"

#include <linux/sockios.h>
#include <net/if.h>

int main(void)
{
    struct channel pipe = make_pipe();
    put(pipe.writer, "four");
    int *waiting = GUARDED(int);
    CHECK(ioctl(pipe.reader, FIONREAD, waiting) == 0 && *waiting == 4);
    expect(pipe.reader, "four");
    MUST(ioctl(pipe.reader, FIONBIO, &(int){1}));
    FAILS(read(pipe.reader, guarded(1), 1), EAGAIN);
    MUST(ioctl(pipe.reader, FIOCLEX));
    CHECK(fcntl(pipe.reader, F_GETFD) == FD_CLOEXEC);
    FAILS(ioctl(pipe.reader, _IOR('~', 0x7e, long), GUARDED(long)), ENOTTY);

    int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));
    MUST(ioctl(fd, SIOCOUTQ, GUARDED(int)));
    struct ifreq *interface = GUARDED(struct ifreq);
    strcpy(interface->ifr_name, "lo");
    CHECK(ioctl(fd, SIOCGIFFLAGS, interface) == 0 && (interface->ifr_flags & IFF_LOOPBACK));
    CHECK(ioctl(fd, SIOCGIFINDEX, interface) == 0 && interface->ifr_ifindex == 1);
    CHECK(ioctl(fd, SIOCGIFMTU, interface) == 0 && interface->ifr_mtu > 0);

    // This one writes through a pointer inside its argument.
    struct ifconf *list = GUARDED(struct ifconf);
    list->ifc_len = 8 * sizeof(struct ifreq);
    list->ifc_req = guarded(list->ifc_len);
    CHECK(ioctl(fd, SIOCGIFCONF, list) == 0 && holds(list->ifc_req->ifr_name, "lo"));
    return ok();
}
