// Copies between address spaces: the program's own, and its child's.
#include "tasks.h"

int main(void)
{
    struct iovec text = {"abcdef", 6}, parts[] = {{guarded(2), 2}, {guarded(8), 8}};
    if (!SUPPORTED(process_vm_readv(getpid(), parts, 2, &text, 1, 0)))
        return ok();
    CHECK(holds(parts[1].iov_base, "cdef\xa5"));
    struct iovec target = {guarded(6), 6};
    CHECK(process_vm_writev(getpid(), &(struct iovec){"myself", 6}, 1, &target, 1, 0) == 6);
    CHECK(holds(target.iov_base, "myself"));

    struct channel go = make_pipe();
    pid_t child = MUST(fork());
    if (child == 0) {
        char written;
        CHECK(read(go.reader, &written, 1) == 1 &&
              holds(target.iov_base, written == 'y' ? "abcdef" : "myself"));
        _exit(0);
    }
    put(go.writer, SUPPORTED(process_vm_writev(child, &text, 1, &target, 1, 0)) ? "y" : "n");
    CHECK(status_of(child) == 0 && holds(target.iov_base, "myself"));
    return ok();
}
