# Finding: one word is relocated twice.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .data
table:  .word   1, 2, 3, 4
twice:  .reloc  ., R_XTENSA_RELATIVE
        .word   table
