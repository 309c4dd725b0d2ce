// The syscall instruction changes rax, rcx and r11, and nothing else: not even the red zone.
#include "check.h"

static void check_call(long number)
{
    register long r8 __asm__("r8") = 8, r9 __asm__("r9") = 9, r10 __asm__("r10") = 10;
    long rdi = -1, rsi = 2, rdx = 3, rcx, after, flags, red_zone;
    __asm__ volatile(
        "sub $256, %%rsp\n"
        "movq $77, -8(%%rsp)\n"
        "stc\n"
        "syscall\n"
        "1: mov -8(%%rsp), %[red_zone]\n"
        "lea 256(%%rsp), %%rsp\n"
        "lea 1b(%%rip), %[after]\n"
        "mov %%r11, %[flags]\n"
        "jc 2f\n"
        "ud2\n"
        "2:"
        : "+a"(number), "+D"(rdi), "+S"(rsi), "+d"(rdx), "+r"(r8), "+r"(r9), "+r"(r10),
          "=c"(rcx), [after] "=r"(after), [flags] "=r"(flags), [red_zone] "=r"(red_zone)
        :
        : "r11", "memory");
    CHECK(rdi == -1 && rsi == 2 && rdx == 3 && r8 == 8 && r9 == 9 && r10 == 10);
    CHECK(rcx == after && (flags & 1) && red_zone == 77);
    say("%ld %lx", number, flags);
}

int main(void)
{
    long numbers[] = {SYS_getpid, SYS_read, SYS_write, SYS_fstat, SYS_ioctl, SYS_mprotect, 9999};
    for (size_t i = 0; i < COUNT(numbers); i++)
        check_call(numbers[i]);
    return ok();
}
