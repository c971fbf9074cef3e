# Firmware that shakes hands with its host, and answers a request when an interrupt says that one has come.

        .firmware
        .entry  vector

        .set    LINE, 3
        .set    LINES, 0x122000         # an external register for each line
        .set    ENABLE, 0x101
        .set    HELLO, 0x101            # what the host writes first
        .set    READY, 0x303            # and what the firmware answers

        .macro  li register, value
        const16 \register, (\value)@h
        const16 \register, (\value)@l
        .endm

# Picks the best pending interrupt, and calls its handler. With none to pick it falls through.
        .macro  select
        s32si.x8 a10, a1
        l32dis.it a8, a10
        l32dis.it4 a10, a10
        s32stk  a9, a1, 96
        s32dis.h a8, a8
        .endm

# The dispatch vector. `q7dbg show firmware` has one with a comment on every line.
        .text
vector: j       _start
        .org    6
        halt    0
        .org    12
vector_tail:
        select
        j       vector_exit
        .org    60
vector_save:
        s32e    a8, a1, -52
        s32e    a9, a1, -28
        s32e    a10, a1, -48
        s32e    a11, a1, -24
        s32e    a12, a1, -44
        s32e    a13, a1, -40
        s32e    a14, a1, -36
        s32e    a15, a1, -32
        s32e    a12, a1, -20
        s32e    a13, a1, -24
        s32e    a14, a1, -28
        select
        halt    0                       # this firmware handles no exception
vector_exit:
        l32e    a10, a1, -12
        l32e    a12, a1, -20
        l32e    a13, a1, -24
        l32e    a14, a1, -28
        l32dis.epc a11, a1
        l32e    a8, a1, -64
        l32e    a9, a1, -64
        l32e    a10, a1, -60
        l32e    a11, a1, -48
        l32e    a12, a1, -44
        l32e    a13, a1, -40
        l32e    a14, a1, -36
        l32e    a15, a1, -64

_start: li      a2, interrupt_table
        wsr.isb a2
        li      a2, vector
        wsr.vecbase a2
        li      a2, 1 << 30
        wsr.wb  a2                      # register windows on
        li      a1, stack_top
        movi    a2, 0x88
        wsr.ps  a2                      # interrupts stay off until the first waiti
        li      a2, LINES + 4 * LINE
        movi    a3, ENABLE
        wer     a3, a2

shake_hands:
        li      a2, handshake
        movi    a4, HELLO
1:      l32i    a3, a2, 0
        bne     a3, a4, 1b
        movi    a3, READY
        s32i    a3, a2, 0

idle:   waiti   0
        j       idle

# Says "pong" to a "ping", and counts the requests that it has answered.
        .align  4
on_request:
        entry   a1, 32
        li      a2, request
        l32i    a2, a2, 0
        li      a3, 0x676E6970          # "ping"
        bne     a2, a3, 1f
        movi    a2, 4                   # write
        movi    a3, 1                   # to standard output
        li      a4, pong
        movi    a5, 5
        simcall
        li      a2, answered
        l32i    a3, a2, 0
        addi    a3, a3, 1
        s32i    a3, a2, 0
1:      retw

        .data
handshake:
        .word   0
answered:
        .word   0
request:
        .space  16
pong:   .ascii  "pong\n"

# Each line has a handler and its argument here.
        .align  8
interrupt_table:
        .space  8 * LINE
        .word   on_request, 0

        .align  16
        .space  512
stack_top:
