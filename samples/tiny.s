# One kernel and six relocations: small enough to read every byte.

        .text
# The firmware calls the start symbol once, before any kernel.
_start:
        entry   a1, 32
        const16 a2, kernels@h           # the loader splices the high half here
        const16 a2, kernels@l           # and the low half here
        retw

# Returns the number that `pointer` points at.
        .align  4
answer:
        entry   a1, 32
        const16 a3, pointer@h
        const16 a3, pointer@l
        l32i    a3, a3, 0               # a relocated word
        l32i    a2, a3, 0
        retw

        .data
number: .word   42
# This byte is data that happens to be 0xA5. It is not poison.
marker: .byte   0xA5, 0, 0, 0
pointer:
        .word   number

        .section kernel_info_table, "aw"
kernels:
        .byte   0, 0, 0, 0x7E           # two zeros, spec, opcode
        .word   answer

        .bss
spare:  .space  6
