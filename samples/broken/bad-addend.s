# With --dispatch 0x7e, a kernel faults because one relocation has the wrong addend.

        .text
_start:
        entry   a1, 32
        retw

# Should return the third entry of the table.
        .align  4
third:
        entry   a1, 32
        .reloc  ., R_XTENSA_SLOT0_ALT, table + 0x100000
        const16 a3, 0
        const16 a3, table@l
        mov     a4, a3
        addi    a4, a4, 8
        l32i    a2, a4, 0
        retw

        .data
table:  .word   1, 2, 3, 4

        .section kernel_info_table, "aw"
        .byte   0, 0, 0, 0x7E
        .word   third
