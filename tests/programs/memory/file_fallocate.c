// fallocate empties, moves and adds the pages under a mapping.
#include "check.h"

int main(void)
{
    int fd = make_filled_file("data", 4 * PAGE, 'f');
    char *shared = map_file(fd, 5 * PAGE, MAP_SHARED),
         *private = map_file(fd, 4 * PAGE, MAP_PRIVATE);
    if (SUPPORTED(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 100, PAGE)))
        CHECK(shared[99] == 'f' && is_filled(shared + 100, PAGE, 0) && private[100] == 0);
    if (SUPPORTED(fallocate(fd, FALLOC_FL_ZERO_RANGE, 2 * PAGE, 10)))
        CHECK(is_filled(shared + 2 * PAGE, 10, 0) && private[2 * PAGE] == 0);
    shared[3 * PAGE] = 'm';
    if (SUPPORTED(fallocate(fd, FALLOC_FL_COLLAPSE_RANGE, 0, PAGE)))
        CHECK(shared[2 * PAGE] == 'm');
    if (SUPPORTED(fallocate(fd, FALLOC_FL_INSERT_RANGE, 0, PAGE)))
        CHECK(shared[0] == 0 && shared[3 * PAGE] == 'm');
    if (SUPPORTED(fallocate(fd, 0, 0, 5 * PAGE)))
        CHECK(shared[4 * PAGE] == 0);
    show(private, 3 * PAGE);
    return ok();
}
