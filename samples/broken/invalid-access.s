# Finding: a word relocation lies outside both windows, and the loader only logs it.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .data
table:  .word   1, 2, 3, 4
        .reloc  . + 0x4000, R_XTENSA_RELATIVE
