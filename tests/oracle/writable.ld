/* One writable and executable segment, in which code and data usually share a page. */
PHDRS
{
    all PT_LOAD FILEHDR PHDRS FLAGS(7);
    stack PT_GNU_STACK FLAGS(6);
}
SECTIONS
{
    . = SEGMENT_START("text-segment", 0x400000) + SIZEOF_HEADERS;
    .text : { *(.text) } :all
    .data : { *(.data) }
    .bss : { *(.bss) }
}
