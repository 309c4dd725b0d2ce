#include "pintool/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pintool/moment.h"

enum { OWN_FAILURE = 125 };

byte_vector payload;
int passed_descriptor;

static int engine = -1;
static pthread_t main_thread;

static int take_variable(const char *name)
{
    const char *text = getenv(name);
    int number = text ? (int)strtol(text, NULL, 10) : -1;
    unsetenv(name);
    return number;
}

__attribute__((constructor)) static void open_channel(void)
{
    main_thread = pthread_self();
    process_id = take_variable(PROCESS_VARIABLE);
    engine = take_variable(SOCKET_VARIABLE);
    fcntl(engine, F_SETFD, FD_CLOEXEC);
}

/* The engine has gone, and has said why. */
static _Noreturn void leave(void)
{
    _exit(OWN_FAILURE);
}

static void send_message(const struct message *message, const void *text)
{
    struct iovec parts[] = {{(void *)message, sizeof *message}, {(void *)text, message->size}};
    while (parts[0].iov_len + parts[1].iov_len) {
        struct msghdr header = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
        ssize_t sent = sendmsg(engine, &header, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            leave();
        for (size_t i = 0, left = sent < 0 ? 0 : sent; i < COUNT_OF(parts); i++) {
            size_t done = lesser(left, parts[i].iov_len);
            parts[i] = (struct iovec){(char *)parts[i].iov_base + done, parts[i].iov_len - done};
            left -= done;
        }
    }
}

static void receive(void *to, size_t size)
{
    for (size_t done = 0; done < size;) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
        struct iovec rest = {(char *)to + done, size - done};
        struct msghdr header = {.msg_iov = &rest,
                                .msg_iovlen = 1,
                                .msg_control = control,
                                .msg_controllen = sizeof control};
        ssize_t count = recvmsg(engine, &header, MSG_CMSG_CLOEXEC);
        if (count < 0 && errno == EINTR)
            continue;
        if (count <= 0)
            leave();
        if (CMSG_FIRSTHDR(&header))
            memcpy(&passed_descriptor, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof(int));
        done += count;
    }
}

void require_main_thread(void)
{
    if (!pthread_equal(pthread_self(), main_thread))
        refuse("a thread of the tool's own has called Pin's interface to look at the program\n"
               "do that in a callback or an analysis routine, and hand the result to the thread");
}

struct message channel_ask(struct message question, const void *text)
{
    struct message answer;
    int error = errno; /* it is the tool's */
    require_main_thread();
    send_message(&question, text);
    receive(&answer, sizeof answer);
    vector_reserve(payload, answer.size);
    payload.count = answer.size;
    receive(payload.items, answer.size);
    errno = error;
    return answer;
}

void channel_give_up(struct message message, const void *text)
{
    message.first = moment_pc();
    send_message(&message, text);
    for (char ignored;;) /* the engine may want to look at this process */
        receive(&ignored, sizeof ignored);
}

void pinball_refuse(const char *text)
{
    struct message message = moment_question(TELL_REFUSAL);
    message.size = strlen(text);
    if (engine < 0)
        fprintf(stderr, "pinball: %s\n", text);
    fflush(NULL);
    channel_give_up(message, text);
}

void refuse(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pinball_refuse(text);
}
