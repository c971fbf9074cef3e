# A kernel that counts until a timer's interrupt tells it to stop.

        .set    LINE, 28                # the first timer's
        .set    LINES, 0x122000         # an external register for each line
        .set    ENABLE, 0x101
        .set    DISABLE, 0x100

        .macro  li register, value
        const16 \register, (\value)@h
        const16 \register, (\value)@l
        .endm

        .text
_start:
        entry   a1, 32
        li      a2, kernels
        retw

# Returns how far it has counted.
        .align  4
count:  entry   a1, 32
        rsr.isb a3                      # each line has a handler there, and its argument
        li      a4, on_timer
        s32i    a4, a3, 8 * LINE
        li      a5, rung
        s32i    a5, a3, 8 * LINE + 4
        li      a6, LINES + 4 * LINE
        movi    a4, ENABLE
        wer     a4, a6
        rsr.ccount a4
        addi    a4, a4, 20
        wsr.ccompare0 a4                # in 20 instructions

        movi    a2, 0
again:  addi    a2, a2, 1
        l32i    a10, a5, 0
        beqz    a10, again

        movi    a4, DISABLE
        wer     a4, a6
        retw

# An ordinary function. Its argument is the word to set.
        .align  4
on_timer:
        entry   a1, 32
        movi    a3, 1
        s32i    a3, a2, 0
        retw

        .data
rung:   .word   0

        .section kernel_info_table, "aw"
kernels:
        .byte   0, 0, 0, 0x7E
        .word   count
