// Removing pages empties them in every mapping.
#include "check.h"

int main(void)
{
    int fd = MUST(memfd_create("shared", 0));
    MUST(ftruncate(fd, 2 * PAGE));
    char *first = memset(map_file(fd, 2 * PAGE, MAP_SHARED), 'x', 2 * PAGE);
    char *second = map_file(fd, 2 * PAGE, MAP_SHARED);
    MUST(madvise(first + PAGE, PAGE, MADV_REMOVE));
    CHECK(second[0] == 'x' && is_filled(second + PAGE, PAGE, 0));

    char *anonymous = memset(map_anonymous(PAGE, MAP_SHARED), 'x', PAGE);
    CHECK(madvise(anonymous, PAGE, MADV_REMOVE) == 0 && is_filled(anonymous, PAGE, 0));
    FAILS(madvise(map_alone(PAGE), PAGE, MADV_REMOVE), EINVAL);
    return ok();
}
