/* With a type and a size, so that debuggers and profilers can name it. */
.macro function name
    .globl \name
    .protected \name
    .type \name, @function
\name:
.endm

.macro end name
    .size \name, . - \name
.endm
