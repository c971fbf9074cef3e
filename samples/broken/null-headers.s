# Status 7: PT_NULL headers stand between the segments. It loads with --target generic.

        .header null_segments, 3

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .data
table:  .word   1, 2, 3, 4
