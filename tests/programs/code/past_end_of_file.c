// Code that is mapped beyond the end of its file faults, whether a jump or a run leads there.
#include "faults.h"

enum { NOP = 0x90 };

int main(void)
{
    static char nops[PAGE];
    memset(nops, NOP, sizeof nops);
    int file = open("nops", O_RDWR | O_CREAT | O_TRUNC, 0700);
    CHECK(write(file, nops, sizeof nops) == sizeof nops);
    char *code = mmap(NULL, 16 * PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    CHECK(code != MAP_FAILED);
    CHECK(signal_from(execute, code + 8 * PAGE) == SIGBUS && fault.pc == code + 8 * PAGE);
    CHECK(signal_from(execute, code + PAGE - 40) == SIGBUS && fault.pc == code + PAGE);
    return ok();
}
