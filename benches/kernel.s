# A Trainium 3 kernel that never ends: each core mixes the words of its own partition of SBUF.
# Every fifth instruction touches SBUF.
        .note   "GNU", 3, 1
        .note   "Neuron", 2, mix, "mix"
        .text
_start: entry   a1, 32
        movi    a2, 0
        retw

        .align  4
mix:    entry   a1, 32
        rsr.prid a7
        slli    a7, a7, 18
        const16 a8, 0xD000
        const16 a8, 0
        add     a7, a7, a8
        movi    a4, 1
        movi    a5, 1000
        mov     a2, a7
1:      s32i    a5, a2, 0
        addi    a2, a2, 4
        addi    a5, a5, -1
        bnez    a5, 1b
2:      movi    a5, 1000
        mov     a2, a7
3:      l32i    a3, a2, 0
        addx2   a4, a4, a3
        extui   a8, a4, 2, 8
        xor     a3, a3, a8
        add     a6, a6, a3
        add     a3, a3, a5
        s32i    a3, a2, 0
        addi    a2, a2, 4
        addi    a5, a5, -1
        bnez    a5, 3b
        j       2b

        .data
        .word   0
