// Reaches each of a few pages of a mapped file in another way, and leaves the others alone.
#include "check.h"

#include <setjmp.h>

#define PAGES 64
#define AT(page) ((page) * PAGE)

char *private, *shared, *moved;
const char table[AT(32)] = {1, [AT(16)] = 2, [AT(31)] = 3};
static sigjmp_buf recovery;

static void look(const char *place)
{
    say("%d", *(const volatile char *)place);
}

static void recover(UNUSED int number)
{
    siglongjmp(recovery, 1);
}

static void through_the_kernel(int fd)
{
    CHECK(write(STDOUT_FILENO, private + AT(3) - 5, 10) == 10);
    CHECK(pread(fd, private + AT(5) + 100, 8, 0) == 8);
    int null = MUST(open("/dev/null", O_WRONLY));
    CHECK(write(null, private + AT(7), AT(2)) == AT(2));
    CHECK(writev(null, &(struct iovec){private + AT(10), AT(2)}, 1) == AT(2));
    FAILS(open(private + AT(14) - 3, O_RDONLY | O_DIRECTORY), ENOENT);
}

static void in_children(void)
{
    if (!MUST(fork())) {
        look(private + AT(16));
        shared[AT(18)] = 'c';
        _exit(0);
    }
    MUST(wait(NULL));
    look(private + AT(18));
    if (!vfork()) {
        private[AT(20)]++;
        _exit(0);
    }
    MUST(wait(NULL));
}

static void as_mappings_change(int fd)
{
    CHECK(pwrite(fd, "new", 3, AT(22) + 9) == 3 && pwrite(fd, "unseen", 6, AT(23)) == 6);
    look(shared + AT(22) + 9);
    private[AT(25)] = 'p';
    MUST(madvise(private + AT(24), AT(3), MADV_DONTNEED));
    look(private + AT(25));
    MUST(mprotect(private + AT(27), AT(4), PROT_NONE));
    MUST(mprotect(private + AT(27), AT(4), PROT_READ));
    look(private + AT(28));
    int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
    moved = MUST(mremap(private + AT(32), AT(8), AT(8), flags, free_addresses(AT(8))));
    look(moved + AT(2));
}

static void up_to_a_fault(void)
{
    char *from = private + AT(44), *to = map_alone(AT(3));
    size_t size = AT(6);
    signal(SIGSEGV, recover);
    if (!sigsetjmp(recovery, 1))
        __asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(size) : : "memory");
    signal(SIGSEGV, SIG_DFL);
}

// The branch is never taken, and the page that it leads to never runs.
static void as_code(int fd)
{
    const char code[] = "\x31\xc0\x75\x01\xc3";
    CHECK(pwrite(fd, code, 5, AT(53) - 5) == 5);
    char *pages = MUST(mmap(NULL, AT(4), PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, AT(51)));
    say("%d", ((int (*)(void))(pages + AT(2) - 5))());
}

__attribute__((noinline)) void last(void)
{
    look(table);
    say("%lx %lx %lx", (long)private, (long)shared, (long)moved);
    *(volatile char *)private = 1;
}

int main(void)
{
    int fd = MUST(memfd_create("data", 0));
    for (int page = 0; page < PAGES; page++) {
        char bytes[PAGE];
        CHECK(write(fd, memset(bytes, '0' + page, PAGE), PAGE) == PAGE);
    }
    private = map_file(fd, AT(PAGES), MAP_PRIVATE);
    shared = map_file(fd, AT(PAGES), MAP_SHARED);
    CHECK(pwrite(fd, "/no/such", 9, AT(14) - 3) == 9);
    through_the_kernel(fd);
    in_children();
    as_mappings_change(fd);
    up_to_a_fault();
    as_code(fd);
    MUST(mprotect(private, PAGE, PROT_READ));
    last();
}
