#pragma once

#include "check.h"

#include <netinet/in.h>

// A socket bound to a free loopback port, which is stored in `address`.
static inline int bind_loopback(int type, struct sockaddr_in *address)
{
    int fd = MUST(socket(AF_INET, type, 0));
    *address = (struct sockaddr_in){AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    MUST(bind(fd, address, sizeof *address));
    MUST(getsockname(fd, address, &(socklen_t){sizeof *address}));
    return fd;
}

static inline socklen_t *length_of(socklen_t length)
{
    return guarded_copy(&length, sizeof length);
}
