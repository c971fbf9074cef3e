# Status 13: .bss makes the data segment larger than its window.

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .data
table:  .word   1, 2, 3, 4

        .bss
buffer: .space  0x2000
