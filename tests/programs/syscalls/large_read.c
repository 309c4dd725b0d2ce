// One read that is larger than any buffer a recorder would keep.
#include "check.h"

#define SIZE (24L << 20)

int main(void)
{
    int fd = make_filled_file("data", SIZE, 'x');
    CHECK(pwrite(fd, "end", 3, SIZE - 3) == 3);
    char *buffer = map_alone(SIZE);
    CHECK(read(fd, buffer, SIZE) == SIZE);
    CHECK(is_filled(buffer, SIZE - 3, 'x') && holds(buffer + SIZE - 3, "end"));
    MUST(unlink("data"));
    return ok();
}
