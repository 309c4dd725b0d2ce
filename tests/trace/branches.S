# Each kind of branch, and instructions that could be taken for one. The tests find them by label.
    .globl _start
    .text
_start:
    mov $2, %ecx
loop_twice:
    loop loop_twice
jrcxz_taken:
    jrcxz 1f
    ud2
1:  xor %eax, %eax
jne_not_taken:
    jne _start
je_to_next:
    je 1f
1:  inc %ecx
loope_not_taken:
    loope _start
jump_direct:
    jmp 1f
1:  lea 1f(%rip), %rax
jump_register:
    jmp *%rax
1:  lea 1f(%rip), %rax
store_relative:
    mov %rax, target(%rip)
jump_relative:
    jmp *target(%rip)
1:  lea 1f(%rip), %rax
push_register:
    push %rax
jump_stack:
    jmp *(%rsp)
1:  nop
call_direct:
    call return_plain
lea_relative:
    lea return_plain(%rip), %rbx
call_register:
    call *%rbx
    mov %rbx, target(%rip)
call_relative:
    call *target(%rip)
    push %rbx
call_stack:
    call *(%rsp)
    lea target(%rip), %r8
    xor %r9d, %r9d
call_indexed:
    call *(%r8,%r9,8)
    push %rax
    call return_popping
add_to_memory:
    add %ebx, target(%rip)
    mov %rsp, %rsi
    mov %r8, %rdi
    mov $8, %ecx
copy_string:
    rep movsb
vector_add:
    paddb %xmm1, %xmm2
    mov $39, %eax
system_call:
    syscall
    mov $60, %eax
    mov $3, %edi
    syscall
return_plain:
    ret
return_popping:
    ret $8

    .bss
    .type target, @object
target:
    .quad 0
    .size target, 8
    .section .note.GNU-stack, "", @progbits
