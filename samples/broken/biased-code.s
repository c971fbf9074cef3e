# Finding: the data is linked so close that the bias takes a code address for data.

        .place  .data, 0x01000440

        .text
_start:
        entry   a1, 32
        const16 a2, table@h
        const16 a2, table@l
        retw

        .org    0x80
handler:
        entry   a1, 32
        retw

        .data
table:  .word   1, 2, 3, 4
hook:   .word   handler                 # less than 0x400 below the data
