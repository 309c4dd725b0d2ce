// A call, push or return that faults on the stack leaves every register as it was.
#include "faults.h"
#include "jit.h"

static char *code, *hole;

static void inspect(UNUSED int signo, UNUSED siginfo_t *info, void *context)
{
    greg_t *saved = registers(context);
    CHECK(saved[REG_RSP] == (greg_t)hole && saved[REG_RAX] == (greg_t)hole);
    CHECK(saved[REG_RIP] == (greg_t)code + 9 && (saved[REG_EFL] & 1));
    siglongjmp(fault.escape, 1);
}

static void run(const char *instruction, size_t size)
{
    code = map_code(PAGE);
    memcpy(code, "\x48\x89\xfc\x48\x89\xf8\xf9\x90\x90", 9); // mov rsp, rdi; mov rax, rdi; stc
    memcpy(code + 9, instruction, size);
    if (!sigsetjmp(fault.escape, true))
        ((void (*)(void *))code)(hole);
}

int main(void)
{
    hole = free_addresses(2 * PAGE) + PAGE;
    use_alternate_stack(0);
    on_signal(SIGSEGV, inspect, SA_ONSTACK);
    run("\x50", 1);         // push rax
    run("\xe8\0\0\0\0", 5); // call the next instruction
    run("\xff\xd0", 2);     // call rax
    run("\xc3", 1);         // ret
    return ok();
}
