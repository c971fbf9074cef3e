# A Trainium 3 NEFF: eight cores square a tile, and sum it with iDMA, a lock and a barrier.
#
# The tile is 8 words in each of SBUF's 128 partitions, and each core takes 16 partitions.
# MISTAKE builds the broken variants.

        .ifndef MISTAKE
        .set    MISTAKE, 0
        .endif
        .set    SKIPS_BARRIER, MISTAKE == 1
        .set    KEEPS_LOCK, MISTAKE == 2
        .set    DOES_NOT_WAIT, MISTAKE == 3
        .set    KEEPS_DMA, MISTAKE == 4
        .set    USES_TRN1_ADDRESS, MISTAKE == 5

        .set    PITCH, 0x40000
        .set    SBUF, 0xD0000000
        .if     USES_TRN1_ADDRESS
        .set    TILE, 0x84000100
        .else
        .set    TILE, SBUF + 0x100
        .endif
        .set    TOTAL, SBUF + 0x200
        .set    TURN, SBUF + 0x204
        .set    FLAGS, SBUF + 0x220
        .set    IDMA, 0x110000

        .note   "GNU", 3, 0x71376462, MISTAKE
        .note   "Neuron", 2, square, "square"
        .note   "Neuron", 2, sum, "sum"

        .macro  li register, value
        const16 \register, (\value)@h
        const16 \register, (\value)@l
        .endm

        .text
# The firmware calls this once on each core, after the load.
_start: entry   a1, 32
        movi    a2, 0
        retw

# Squares each word of this core's partitions.
        .align  4
square: entry   a1, 32
        call8   my_rows
        movi    a3, 16
        li      a4, PITCH - 32
1:      movi    a5, 8
        loop    a5, 2f
        l32i    a6, a10, 0
        mull    a6, a6, a6
        s32i    a6, a10, 0
        addi    a10, a10, 4
2:      add     a10, a10, a4            # on to the next partition
        addi    a3, a3, -1
        bnez    a3, 1b
        retw

# Each core adds its partitions to the total. Core 0 reports once all have.
        .align  4
sum:    entry   a1, 512 + 32
        rsr.prid a2
        li      a3, IDMA + 0x44
        rer     a3, a3                  # the firmware's last descriptor
        call8   my_rows
        li      a4, fetch
        s32i    a10, a4, 4
        s32i    a1, a4, 8               # onto the stack
        mov     a10, a4
        call8   start_copy
        .if     !DOES_NOT_WAIT
        call8   await_copy
        .endif

        movi    a4, 0
        mov     a5, a1
        movi    a6, 128
        loop    a6, 1f
        l32i    a7, a5, 0
        add     a4, a4, a7
        addi    a5, a5, 4
1:
        .if     !KEEPS_DMA
        mov     a10, a3                 # the firmware's own descriptor is harmless to run again
        call8   start_copy
        call8   await_copy
        .endif

# A lock that goes round: a core holds it while TURN is its number.
take_lock:
        li      a5, TOTAL
1:      l32i    a6, a5, TURN - TOTAL
        bne     a6, a2, 1b
        l32i    a6, a5, 0
        add     a6, a6, a4
        s32i    a6, a5, 0
        memw
        .if     KEEPS_LOCK
        beqi    a2, 2, arrive
        .endif
        addi    a6, a2, 1
        s32i    a6, a5, TURN - TOTAL

# A barrier: each core raises its own flag, and waits for all eight.
arrive:
        .if     SKIPS_BARRIER
        beqi    a2, 5, done
        .endif
        li      a5, FLAGS
        addx4   a6, a2, a5
        movi    a7, 1
        s32i    a7, a6, 0
        memw
        addi    a6, a5, 32
barrier:
        l32i    a7, a5, 0
        beqz    a7, barrier
        addi    a5, a5, 4
        bne     a5, a6, barrier

        bnez    a2, done
        li      a10, message
        call8   log
done:   retw

# Returns the address of the first of this core's partitions.
        .align  4
my_rows:
        entry   a1, 32
        rsr.prid a3
        slli    a3, a3, 22
        li      a2, TILE
        add     a2, a2, a3
        retw

# Runs the one descriptor at a2.
        .align  4
start_copy:
        entry   a1, 32
        memw                            # iDMA must see our stores
        li      a3, IDMA
        rer     a4, a3
        movi    a5, 0x80
        or      a4, a4, a5
        wer     a4, a3                  # SETTINGS: fetch from DESC_START
        addi    a4, a3, 0x08
        wer     a2, a4                  # DESC_START
        addi    a4, a3, 0x10
        movi    a5, 1
        wer     a5, a4                  # DESC_INC
        retw

        .align  4
await_copy:
        entry   a1, 32
        li      a2, IDMA + 0x0C
1:      rer     a3, a2                  # NUM_DESC
        bnez    a3, 1b
        retw

# Adds the string at a2 to the log ring.
        .align  4
log:    entry   a1, 32
        li      a3, log_count
        l32i    a4, a3, 0
1:      l8ui    a5, a2, 0
        beqz    a5, 2f
        extui   a6, a4, 0, 6
        add     a6, a6, a3
        s8i     a5, a6, log_text - log_count
        addi    a2, a2, 1
        addi    a4, a4, 1
        j       1b
2:      s32i    a4, a3, 0
        retw

        .data
        .align  64
# Control, source, destination, bytes in a row, the two pitches, and rows.
fetch:  .word   0x11, 0, 0, 32, PITCH, 32, 16
        .space  36
message:
        .asciz  "all eight cores have added their part\n"

        .bss
        .align  4
log_count:
        .space  4
log_text:
        .space  64
