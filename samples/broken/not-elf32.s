# Status 1: its header says that it is a 64-bit ELF.

        .header class, 2

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .data
table:  .word   1, 2, 3, 4
