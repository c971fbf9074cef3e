# A kernel of FLIX bundles, which swaps two registers and adds up a table.

        .text
_start:
        entry   a1, 32
        const16 a2, kernels@h
        const16 a2, kernels@l
        retw

# Returns the sum of the table. Each turn adds the word that the turn before it loaded.
        .align  4
add_up:
        entry   a1, 32
        { const16 a3, table@h; movi a4, 1 }
        { const16 a3, table@l; movi a5, 4 }
swap:   { mov a4, a5; mov a5, a4 }
        { l32i a6, a3, 0; addi a3, a3, 4; movi a2, 0 }
turn:   { l32i a6, a3, 0; addi a3, a3, 4; add a2, a2, a6 }
        { bnei.w15 a4, 1, turn; addi a4, a4, -1 }
        retw

        .data
# The last turn loads one word more than it adds.
table:  .word   10, 20, 30, 40, 0

        .section kernel_info_table, "aw"
kernels:
        .byte   0, 0, 0, 0x7E
        .word   add_up
