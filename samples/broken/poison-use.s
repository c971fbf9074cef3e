# Finding: with --dispatch 0x7e, a kernel reads past its data into poison.

        .text
_start:
        entry   a1, 32
        retw

# Loads three bytes as a word. Rounding carried one byte of poison into the image after them.
        .align  4
read_tag:
        entry   a1, 32
        const16 a3, tag@h
        const16 a3, tag@l
        l32i    a2, a3, 0
        retw

        .section kernel_info_table, "aw"
        .byte   0, 0, 0, 0x7E
        .word   read_tag

        .data
tag:    .ascii  "abc"
