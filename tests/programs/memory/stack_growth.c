// The stack grows when the program touches it, and when the kernel does.
#include "check.h"

static __attribute__((noinline)) long descend(int depth)
{
    volatile char frame[1000];
    frame[0] = 1;
    return (depth ? descend(depth - 1) : 0) + frame[0];
}

int main(void)
{
    CHECK(descend(1000) == 1001);
    char *far_below = (char *)((uintptr_t)__builtin_frame_address(0) - (3 << 20));
    int fd = make_file("data", "deep");
    CHECK(syscall(SYS_read, fd, far_below, 4) == 4 && holds(far_below, "deep"));
    return ok();
}
