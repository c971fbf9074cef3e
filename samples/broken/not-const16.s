# Finding: a relocation is one instruction off, and patches a movi.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        .reloc  ., R_XTENSA_SLOT0_OP, table
        movi    a3, 100                 # the relocation was meant for the next line
        const16 a2, 0
        retw

        .data
table:  .word   1, 2, 3, 4
