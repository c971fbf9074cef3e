# Runs a recursion undisturbed, and then once for each of its steps with a timer interrupt there.
# It leaves at DATA the steps, the interrupts that were served, and the results that differed.
        .set    TIMER_LINE, 28
        .set    DEPTH, 10

        entry   a1, 32
        li      a7, DATA
        rsr.isb a2
        li      a3, handler
        s32i    a3, a2, 8 * TIMER_LINE
        s32i    a7, a2, 8 * TIMER_LINE + 4
        movi    a3, 0
        wsr.ccompare0 a3
        li      a2, 0x120008            # CURPRI
        wer     a3, a2
        li      a2, 0x122000 + 4 * TIMER_LINE
        movi    a3, 0x101               # enable
        wer     a3, a2
        movi    a2, 0
        movi    a3, 8
        xps     a2, a3                  # interrupts on

        rsr.ccount a4
        call8   measured
        mov     a6, a10                 # the right result
        rsr.ccount a5
        sub     a5, a5, a4
        s32i    a5, a7, 0
1:      rsr.ccount a4
        add     a4, a4, a5
        addi    a4, a4, 3               # the first is the call itself
        wsr.ccompare0 a4
        call8   measured
        beq     a10, a6, 2f
        l32i    a2, a7, 8
        addi    a2, a2, 1
        s32i    a2, a7, 8
2:      addi    a5, a5, -1
        movi    a2, 100
        loop    a2, 3f                  # time for an interrupt that is late
        nop
3:      bnez    a5, 1b
        retw

        .align  4
measured:
        entry   a1, 32
        movi    a10, DEPTH
        movi    a11, 0x5a5
        call8   recurse
        mov     a2, a10
        retw

# Keeps a3 to a7 across its call, and uses a8 to a15, SAR, a loop and movsp between calls.
        .align  4
recurse:
        entry   a1, 64
        .macro  mix to, from, by
        addx2   \to, \from, \from
        addi    \to, \to, \by
        .endm
        mix     a4, a3, 1
        mix     a5, a4, 2
        mix     a6, a5, 3
        mix     a7, a6, 4
        beqz    a2, 1f
        addi    a10, a2, -1
        mov     a11, a7
        call8   recurse
        add     a3, a3, a10
1:      addi    a8, a1, -48
        movsp   a1, a8
        mix     a8, a3, 5
        mix     a9, a8, 6
        mix     a10, a9, 7
        mix     a11, a10, 8
        mix     a12, a11, 9
        mix     a13, a12, 10
        mix     a14, a13, 11
        mix     a15, a14, 12
        addi    a2, a2, 1
        ssl     a2
        s32i    a15, a1, 0
        extui   a2, a2, 0, 2
        loopnez a2, 2f
        src     a3, a3, a4
        add     a3, a3, a5
2:      l32i    a2, a1, 0
        .macro  take register
        addx2   a2, a2, \register
        .endm
        take a3; take a4; take a5; take a6; take a7; take a8; take a9
        take a10; take a11; take a12; take a13; take a14; take a15
        retw

# It recurses too, so that it spills the interrupted frames and changes every register.
        .align  4
handler:
        entry   a1, 32
        l32i    a3, a2, 4
        addi    a3, a3, 1
        s32i    a3, a2, 4
        movi    a10, 7
        mov     a11, a3
        call8   recurse
        retw
