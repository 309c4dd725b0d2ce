// Copies inside the kernel update the offsets that the program passed.
#include "check.h"

#include <sys/sendfile.h>

int main(void)
{
    int source = make_file("source", "0123456789"), target = make_file("target", "");
    struct channel first = make_pipe(), second = make_pipe();
    off_t *from = guarded_copy(&(off_t){1}, 8), *to = guarded_copy(&(off_t){0}, 8);

    CHECK(sendfile(first.writer, source, from, 2) == 2 && *from == 3);
    CHECK(splice(source, from, first.writer, NULL, 2, 0) == 2 && *from == 5);
    CHECK(tee(first.reader, second.writer, 4, 0) == 4);
    CHECK(splice(first.reader, NULL, target, to, 4, 0) == 4 && *to == 4);
    if (SUPPORTED(copy_file_range(source, from, target, to, 3, 0)))
        CHECK(*from == 8 && *to == 7);
    expect(target, "1234");

    struct iovec into = {guarded(6), 6};
    CHECK(vmsplice(second.writer, &(struct iovec){"ab", 2}, 1, 0) == 2);
    CHECK(vmsplice(second.reader, &into, 1, 0) == 6 && holds(into.iov_base, "1234ab"));
    return ok();
}
