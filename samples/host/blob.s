# A blob that starts as AWS's do: its start symbol registers each kernel through its context.

        .macro  li register, value
        const16 \register, (\value)@h
        const16 \register, (\value)@l
        .endm

        .text
# a2 is the context: its size, a handle for its services, and then their addresses.
_start:
        entry   a1, 32
        movi    a10, 2
        l32i    a3, a2, 0
        movi    a4, 36
        bltu    a3, a4, start_done      # too small to have the services
        l32i    a10, a2, 4
        li      a11, shared
        addi    a12, a11, 4
        l32i    a3, a2, 16              # share(handle, &first, &second)
        callx8  a3
        li      a5, kernels
        li      a6, kernels_end
register_row:
        l32i    a10, a2, 4
        l8ui    a11, a5, 3
        l32i    a12, a5, 4
        l32i    a3, a2, 28              # register(handle, opcode, function)
        callx8  a3
        bnez    a10, start_done
        addi    a5, a5, 8
        bltu    a5, a6, register_row
start_done:
        mov     a2, a10
        retw

# Counts from 0 into `row`, and returns the sum.
        .align  4
iota:
        entry   a1, 32
        li      a3, row
        movi    a2, 0
        movi    a4, 0
1:      s32i    a4, a3, 0
        add     a2, a2, a4
        addi    a3, a3, 4
        addi    a4, a4, 1
        bnei    a4, 8, 1b
        retw

# Returns the largest of four numbers.
        .align  4
pool:
        entry   a1, 32
        li      a3, window
        l32i    a2, a3, 0
        .rept   3
        addi    a3, a3, 4
        l32i    a4, a3, 0
        max     a2, a2, a4
        .endr
        retw

# Looks for its operands behind a pointer from share, as a real kernel may. The model stops there.
        .align  4
copy:
        entry   a1, 32
        li      a3, shared
        l32i    a3, a3, 0
        l32i    a2, a3, 0
        retw

        .data
window: .word   3, 41, 5, 9

        .section kernel_info_table, "aw"
kernels:
        .byte   0, 0, 0, 0x7E
        .word   iota
        .byte   0, 0, 0, 0x45
        .word   pool
        .byte   0, 0, 0, 0x46
        .word   copy
kernels_end:

        .bss
shared: .space  8
row:    .space  32
