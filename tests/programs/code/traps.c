// Each trap reports the program's own address, before or after the instruction as Linux does.
#include "faults.h"
#include "jit.h"

static char *run_to_trap(const char *bytes, int signo, int offset)
{
    char *code = strcpy(map_code(PAGE), bytes);
    CHECK(signal_from(execute, code) == signo && fault.pc == code + offset);
    return fault.pc;
}

int main(void)
{
    char *pc = run_to_trap("\x90\x0f\x0b", SIGILL, 1); // nop; ud2
    CHECK(fault.address == pc);
    pc = run_to_trap("\x31\xc9\xf7\xf1", SIGFPE, 2); // xor ecx, ecx; div ecx
    CHECK(fault.address == pc && fault.code == FPE_INTDIV);
    run_to_trap("\x90\x06", SIGILL, 1);          // nop; push es, which 64-bit mode lacks
    run_to_trap("\x90\xcc\xc3", SIGTRAP, 2);     // nop; int3; ret
    run_to_trap("\xcd\x03\xc3", SIGTRAP, 2);     // int 3; ret
    run_to_trap("\x90\xf4", SIGSEGV, 1);         // nop; hlt
    run_to_trap("\x0f\x28\x04\x24", SIGSEGV, 0); // movaps xmm0, [rsp], which is misaligned
    run_to_trap("\x31\xc0\xff\x10", SIGSEGV, 2); // xor eax, eax; call [rax]
    run_to_trap("\x31\xc0\xff\x20", SIGSEGV, 2); // xor eax, eax; jmp [rax]
    return ok();
}
