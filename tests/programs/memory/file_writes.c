// Every kind of write to a file shows in its mappings, except in private pages already copied.
#include "check.h"

#include <sys/sendfile.h>

int main(void)
{
    int fd = make_filled_file("data", 2 * PAGE, '.');
    char *shared = map_file(fd, 2 * PAGE, MAP_SHARED),
         *private = map_file(fd, 2 * PAGE, MAP_PRIVATE);
    CHECK(private[0] == '.');
    private[PAGE] = 'p';

    int other = MUST(open("data", O_WRONLY)), source = make_file("source", "efg");
    put(other, "a");
    CHECK(writev(other, (struct iovec[]){{"b", 1}, {"c", 1}}, 2) == 2);
    struct channel pipe = make_pipe();
    put(pipe.writer, "d");
    CHECK(splice(pipe.reader, NULL, other, NULL, 1, 0) == 1);
    CHECK(sendfile(other, source, NULL, 1) == 1);
    if (!SUPPORTED(copy_file_range(source, NULL, other, NULL, 2, 0)))
        put(other, "fg");
    CHECK(holds(shared, "abcdefg.") && holds(private, "abcdefg."));

    CHECK(pwrite(other, "12", 2, PAGE - 1) == 2);
    CHECK(holds(shared + PAGE - 1, "12") && holds(private + PAGE - 1, "1p"));
    strcpy(shared, "stored");
    CHECK(holds(private, "stored"));
    expect(fd, "stored");
    return ok();
}
