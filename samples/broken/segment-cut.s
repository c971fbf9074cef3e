# Finding: the data starts part of the way into its window, so the image loses its end.

        .place  .data, 0x02000028

        .text
        .align  64                      # the largest alignment applies to both segments
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .data
table:  .word   1, 2, 3, 4
        .space  48, 0x11
