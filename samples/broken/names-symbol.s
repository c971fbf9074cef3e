# Status 5: a relocation names a symbol.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .data
table:  .word   1, 2, 3, 4
import: .reloc  ., 3 << 8 | 1           # R_XTENSA_32 against symbol 3
        .word   0
