# Stands in for the firmware of ESWIN's EIC7700, and calls one operator library once. main.rs defines
# PREPARE, EVALUATE and CALL. At CALL lie three lists of buffers, and then a word for the status.
        .firmware
        .place  .text, 0x30000000
        .equ    SERVICES, 0x281042D0

        .macro  li register, value
        const16 \register, (\value)@h
        const16 \register, (\value)@l
        .endm

        .macro  service offset, function
        li      a3, \function
        s32i    a3, a2, \offset
        .endm

_start: li      a2, 1 << 30
        wsr     a2, WB
        li      a1, 0x07800000
        li      a2, SERVICES
        service 0, zero                 # printf
        service 12, abort
        service 20, zero                # How many transfers are pending.
        service 28, copy
        service 32, copy_tiles
        service 36, one                 # Whether a transfer is done.
        service 40, zero                # These three look after the cache.
        service 44, zero
        service 48, zero
        li      a2, CALL
        mov     a10, a2
        li      a8, PREPARE
        callx8  a8
        bnez    a10, 1f
        mov     a10, a2
        addi    a11, a2, 8
        addi    a12, a2, 16
        li      a8, EVALUATE
        callx8  a8
1:      s32i    a10, a2, 24
        halt    0

        .align  4
abort:  halt    0

        .align  4
zero:   entry   a1, 32
        movi    a2, 0
        retw

        .align  4
one:    entry   a1, 32
        movi    a2, 1
        retw

# Takes a destination, a source and a number of bytes.
        .align  4
copy_row:
        entry   a1, 32
        loopnez a4, 1f
        l8ui    a5, a3, 0
        s8i     a5, a2, 0
        addi    a2, a2, 1
        addi    a3, a3, 1
1:      retw

# Takes a channel, the addresses of a destination and of a source, and a number of bytes.
        .align  4
copy:   entry   a1, 32
        l32i    a10, a3, 0
        l32i    a11, a4, 0
        mov     a12, a5
        call8   copy_row
        movi    a2, 0
        retw

# Takes what copy_row does, a number of rows, and the pitches of the source and of the destination.
        .align  4
copy_rows:
        entry   a1, 32
        beqz    a5, 2f
1:      mov     a10, a2
        mov     a11, a3
        mov     a12, a4
        call8   copy_row
        add     a3, a3, a6
        add     a2, a2, a7
        addi    a5, a5, -1
        bnez    a5, 1b
2:      retw

# Takes a channel, the two addresses, flags, and then the seven words of a transfer.
        .align  4
copy_tiles:
        entry   a1, 32
        l32i    a3, a3, 0
        l32i    a4, a4, 0
        l32i    a2, a1, 32
        beqz    a2, 2f
1:      mov     a10, a3
        mov     a11, a4
        mov     a12, a6
        mov     a13, a7
        l32i    a14, a1, 36
        l32i    a15, a1, 40
        call8   copy_rows
        l32i    a8, a1, 44
        add     a4, a4, a8
        l32i    a8, a1, 48
        add     a3, a3, a8
        addi    a2, a2, -1
        bnez    a2, 1b
2:      retw
