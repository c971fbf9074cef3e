# Status 8: a bundle matches none of the eleven formats.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        .reloc  ., R_XTENSA_SLOT0_OP, table
        .bundle "4f000000 00000000 00000000 00000a41"
        retw

        .data
table:  .word   1, 2, 3, 4
