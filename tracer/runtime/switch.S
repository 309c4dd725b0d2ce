#include "runtime/registers.inc"

    .set LEFT_BY_INDIRECT_MISS, 1
    .set LEFT_BY_FAULT, 2

/* Side by side, since a load waits for any store whose address has the same low twelve bits. */
    variable clock_slots, 16*4, 64
    variable spill_slot, 8
    variable second_spill_slot, 8
    variable target_slot, 8
    variable return_slot, 8
    variable exit_slot, 8
    variable source_slot, 8
    variable entered_code, 8
    variable runtime_rsp, 8
    variable faulting_code, 8
    variable fault_rax, 8
    variable guest, 20*8

    .section .bss.lookup, "aw", @nobits
function indirect_table
    .skip 65536*8
function return_table
    .skip 65536*8

    .text
    .hidden image_loaded_end

function cache_enter
    .irp reg, rbx, rbp, r12, r13, r14, r15
    push %\reg
    .endr
    mov %rsp, runtime_rsp(%rip)
    mov %rdi, entered_code(%rip)
    load_guest
    jmp *entered_code(%rip)

/* A return found no landing. rcx holds the program's stack pointer from before the return. */
function return_miss
    lea 8(%rcx), %rsp
/* A return came to the landing of another address: go on as an indirect jump. */
function return_mismatch
    mov -8(%rsp), %rcx
    mov %rcx, target_slot(%rip)
    movzwl %cx, %ecx
    mov %rax, second_spill_slot(%rip)
    lea indirect_table(%rip), %rax
    mov (%rax, %rcx, 8), %rcx
    mov second_spill_slot(%rip), %rax
    jmp *%rcx

/* The prefix that every entry has; see flow.c. */
    mov return_slot(%rip), %rcx
    mov %rcx, (%rsp)
/* The end of every chain in indirect_table. */
function indirect_miss
    mov spill_slot(%rip), %rcx
    movl $LEFT_BY_INDIRECT_MISS, exit_slot(%rip)
function cache_leave
    store_guest
    mov runtime_rsp(%rip), %rsp
    pushfq
    popq guest + GUEST_RFLAGS(%rip)
    reset_flags
    .irp reg, r15, r14, r13, r12, rbp, rbx
    pop %\reg
    .endr
    ret

/*
 * A thread that faulted resumes here with its registers as they were. In a guarded routine that
 * makes the routine return false, and in generated code it leaves the cache.
 */
function fault_entry
    mov %rax, fault_rax(%rip)
    lahf
    seto %al
    mov %rcx, entered_code(%rip)
    lea guarded_start(%rip), %rcx
    neg %rcx
    add faulting_code(%rip), %rcx
    cmp $guarded_end - guarded_start, %rcx
    jb guarded_failure
    lea image_loaded_end(%rip), %rcx
    cmp %rcx, faulting_code(%rip)
    jb own_fault
    mov entered_code(%rip), %rcx
    add $0x7f, %al
    sahf
    mov fault_rax(%rip), %rax
    movl $LEFT_BY_FAULT, exit_slot(%rip)
    jmp cache_leave

own_fault:
    ud2

guarded_failure:
    xor %eax, %eax
    ret

    .macro guarded name, instruction:vararg
    function \name
    \instruction
    mov $1, %eax
    ret
    .endm

    .macro with_components instruction
    mov %esi, %eax
    xor %edx, %edx
    \instruction (%rdi)
    .endm

    .macro copy_bytes
    mov %rdx, %rcx
    rep movsb
    .endm

guarded_start:
    guarded guarded_touch, movzbl (%rdi), %eax
    guarded guarded_copy, copy_bytes
    guarded guarded_xsave, with_components xsave64
    guarded guarded_xrstor, with_components xrstor64
    guarded guarded_fxsave, fxsave64 (%rdi)
    guarded guarded_fxrstor, fxrstor64 (%rdi)
    guarded guarded_fnstenv, fnstenv (%rdi)
    guarded guarded_fnsave, fnsave (%rdi)
guarded_end:
