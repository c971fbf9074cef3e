# Finding: a word relocation lies past the end of the data, on poison.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .data
table:  .word   1, 2, 3, 4
        .reloc  . + 16, R_XTENSA_RELATIVE
