# A kernel that takes a timer's interrupt after every 200 instructions, through the dispatch vector.
        .set    LINE, 28
        .macro  li register, value
        const16 \register, (\value)@h
        const16 \register, (\value)@l
        .endm

        .text
_start: entry   a1, 32
        li      a2, kernels
        retw

        .align  4
work:   entry   a1, 32
        rsr.isb a3
        li      a4, on_timer
        s32i    a4, a3, 8 * LINE
        li      a5, ticks
        s32i    a5, a3, 8 * LINE + 4
        li      a6, 0x122000 + 4 * LINE
        movi    a4, 0x101
        wer     a4, a6
        mov     a10, a5
        call8   on_timer
1:      l32i    a3, a5, 0
        addx2   a2, a2, a3
        extui   a8, a2, 2, 8
        xor     a7, a7, a8
        s32i    a7, a5, 4
        j       1b

        .align  4
on_timer:
        entry   a1, 32
        l32i    a3, a2, 0
        addi    a3, a3, 1
        s32i    a3, a2, 0
        rsr.ccount a4
        movi    a5, 200
        add     a4, a4, a5
        wsr.ccompare0 a4
        retw

        .data
ticks:  .word   0, 0

        .section kernel_info_table, "aw"
kernels:
        .byte   0, 0, 0, 0x7E
        .word   work
