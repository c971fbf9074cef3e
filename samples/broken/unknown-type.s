# Status 8: a relocation type that the loader does not know.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .data
table:  .word   1, 2, 3, 4
slot:   .reloc  ., 4                    # R_XTENSA_JMP_SLOT
        .word   0
