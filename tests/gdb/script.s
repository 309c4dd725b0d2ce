# A script inside the program, which gdb runs if it trusts the file.
    .section .debug_gdb_scripts, "MS", @progbits, 1
    .byte 4
    .ascii "inside.py\n"
    .asciz "print('a script has run')\n"
    .section .note.GNU-stack, "", @progbits
