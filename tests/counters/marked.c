/* Two threads in marked regions, a recursion, and transfers in vectors and batches. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define APART __attribute__((noipa))

APART void pinball_region_begin(const char *name)
{
    (void)name;
}
APART void pinball_region_end(const char *name)
{
    (void)name;
}
APART void PAPI_hl_region_begin(const char *name)
{
    (void)name;
}
APART void PAPI_hl_region_end(const char *name)
{
    (void)name;
}
APART void unused(void)
{
}

/* Nothing else in the program takes a square root. */
APART void roots(long count)
{
    while (count--)
        __asm__ volatile("sqrtsd %%xmm0, %%xmm0" ::: "xmm0");
}

APART void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    roots(10);
    __asm__ volatile("");
}

static pthread_barrier_t barrier;

static void *work(void *count)
{
    PAPI_hl_region_begin("work");
    pthread_barrier_wait(&barrier);
    roots((long)count);
    pthread_barrier_wait(&barrier);
    PAPI_hl_region_end("work");
    return NULL;
}

APART int transfer(void)
{
    static char data[64];
    struct iovec parts[] = {{data, 5}, {data, 11}};
    struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 1}},
                                 {.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}}};
    int pair[2], from = memfd_create("from", 0), to = memfd_create("to", 0);
    return socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) || sendmmsg(pair[0], messages, 2, 0) != 2 ||
           recvmmsg(pair[1], messages, 2, 0, NULL) != 2 ||
           recv(pair[1], data, 1, MSG_DONTWAIT) != -1 || writev(from, parts, 2) != 16 ||
           pread(from, data, 3, 0) != 3 || lseek(from, 0, SEEK_SET) ||
           sendfile(to, from, NULL, 9) != 9;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, work, (void *)3000);
    work((void *)500);
    pthread_join(thread, NULL);

    pinball_region_begin("outer");
    for (int round = 0; round < 3; round++) {
        pinball_region_begin("inner\033");
        pinball_region_begin("inner\033");
        roots(7);
        pinball_region_end("inner\033");
        pinball_region_end("inner\033");
    }
    descend(4);
    pinball_region_end("outer");
    pinball_region_end("stray");
    roots(argc > 1 ? atol(argv[1]) : 0);
    return transfer() || !strlen(argv[0]);
}
