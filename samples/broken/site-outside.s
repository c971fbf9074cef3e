# Status 8: an instruction relocation points outside both windows.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        .reloc  . + 0x9000, R_XTENSA_SLOT0_OP, table
        retw

        .data
table:  .word   1, 2, 3, 4
