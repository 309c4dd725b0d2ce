/* One segment that starts at address 0, so that a plain copy of it can run anywhere. */
PHDRS { image PT_LOAD FLAGS(7); stack PT_GNU_STACK FLAGS(6); }

SECTIONS {
    . = 0;
    HIDDEN(image_start = .);
    .text : { KEEP(*(.header)) *(.text .text.*) *(.rodata .rodata.*) } :image
    .rela.dyn : {
        HIDDEN(relocations_start = .);
        *(.rela.*)
        HIDDEN(relocations_end = .);
    }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .gnu.hash : { *(.gnu.hash) }
    .hash : { *(.hash) }
    .dynamic : { *(.dynamic) }

    /* Stores near running code are slow. */
    . = ALIGN(4096);
    .data : { *(.data .data.*) *(.got .got.*) }
    HIDDEN(image_loaded_end = .);
    .bss : {
        /* The tables that every process touches all over fill one huge page. */
        . = ALIGN(DEFINED(indirect_table) ? 2M : 1);
        HIDDEN(lookup_start = .);
        *(.bss.lookup)
        HIDDEN(lookup_end = .);
        *(SORT_BY_ALIGNMENT(.bss*)) *(COMMON)
    }
    ASSERT(. <= 0x0ff00000, "the image outgrows RUNTIME_SIZE")

    /DISCARD/ : { *(.eh_frame* .note* .comment .interp .sframe) }
}
