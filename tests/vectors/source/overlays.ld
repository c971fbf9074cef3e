SECTIONS {
    .text : { *(.literal .text .rodata*) }
    .bss : { *(.bss COMMON) }
    OVERLAY 0x120000 : AT(0x110000) {
        first { *(.first) . = ALIGN(4); }
        second { *(.second) . = ALIGN(4); }
        third { *(.third) . = ALIGN(4); }
    }
}
