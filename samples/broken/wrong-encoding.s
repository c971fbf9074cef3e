# Finding: its bundles are in FLIX encoding A, so the loader patches the wrong bits.

        .flix   a

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        { const16 a2, table@l; nop }    # 8 bytes in encoding A; the loader takes it for 16
        l32i    a2, a2, 0
        retw

        .align  4
message:
        .space  16

        .data
table:  .word   1, 2, 3, 4
