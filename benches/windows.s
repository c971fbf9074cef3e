# A kernel that works out Fibonacci numbers by recursion, for ever. Its calls go through register
# windows, and are deep enough to spill them and fill them again.
        .text
_start: entry   a1, 32
        const16 a2, kernels@h
        const16 a2, kernels@l
        retw

        .align  4
work:   entry   a1, 32
        movi    a2, 0
1:      extui   a10, a2, 0, 4
        call8   fibonacci
        add     a3, a3, a10
        addi    a2, a2, 1
        j       1b

        .align  4
fibonacci:
        entry   a1, 32
        bltui   a2, 2, 1f
        addi    a10, a2, -1
        call8   fibonacci
        mov     a3, a10
        addi    a10, a2, -2
        call8   fibonacci
        add     a2, a3, a10
1:      retw

        .data
        .word   0

        .section kernel_info_table, "aw"
kernels:
        .byte   0, 0, 0, 0x7E
        .word   work
