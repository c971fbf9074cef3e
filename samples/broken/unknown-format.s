# Status 12: an instruction relocation points at a 2-byte instruction.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        .reloc  ., R_XTENSA_SLOT0_OP, table
        movi.n  a3, 0
        retw

        .data
table:  .word   1, 2, 3, 4
