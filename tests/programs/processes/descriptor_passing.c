// Descriptors that arrive over a socket: standard output, and a file that the sender has mapped.
#include "tasks.h"

static struct channel channel;

static struct msghdr make_message(void)
{
    static char byte;
    static struct iovec data = {&byte, 1};
    size_t size = CMSG_SPACE(2 * sizeof(int));
    return (struct msghdr){
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = guarded(size), .msg_controllen = size};
}

static void receive(void)
{
    MUST(close(STDOUT_FILENO));
    struct msghdr message = make_message();
    CHECK(recvmsg(channel.reader, &message, 0) == 1);
    int fds[2];
    memcpy(fds, CMSG_DATA((struct cmsghdr *)message.msg_control), sizeof fds);
    put(fds[0], "written");
    strcpy(map_file(fds[0], PAGE, MAP_SHARED) + 7, ", stored");
    put(fds[1], "through a passed descriptor\n");
}

int main(void)
{
    channel = make_socket_pair(SOCK_STREAM);
    pid_t child = start_child(receive);
    int fds[] = {MUST(memfd_create("passed", 0)), STDOUT_FILENO};
    MUST(ftruncate(fds[0], PAGE));
    char *map = map_file(fds[0], PAGE, MAP_SHARED);
    struct msghdr message = make_message();
    struct cmsghdr *rights = message.msg_control;
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fds), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), fds, sizeof fds);
    CHECK(sendmsg(channel.writer, &message, 0) == 1);
    CHECK(status_of(child) == 0 && holds(map, "written, stored"));
    return ok();
}
