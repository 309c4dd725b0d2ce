// The kernel respects page protection, which a tracer's own writes would not.
#include "check.h"

int main(void)
{
    char *page = map_alone(PAGE);
    MUST(mprotect(page, PAGE, PROT_READ));
    int fd = make_file("data", "hello");
    FAILS(read(fd, page, 5), EFAULT);
    FAILS(syscall(SYS_fstat, fd, page), EFAULT);
    struct channel pipe = make_pipe();
    put(pipe.writer, "kept");
    FAILS(read(pipe.reader, page, 4), EFAULT);
    CHECK(is_filled(page, PAGE, 0));
    expect(pipe.reader, "kept");
    return ok();
}
