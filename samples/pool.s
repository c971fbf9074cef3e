# Shaped like a real Cayman library: 240 relocations, 17 kernels and every bundle format.
#
# The sizes, the entry point and the counts are those reported for Cayman's library 0. The code is
# our own. Eleven kernels are scalar and run; six come to a slot that is not known, and stop.

        .set    pairs, 0

# Loads an address: a high half and a low half, each with a relocation.
        .macro  address register, symbol
        const16 \register, (\symbol)@h
        const16 \register, (\symbol)@l
        .set    pairs, pairs + 1
        .endm

# The same through slot 0 of two bundles.
        .macro  bundled format, symbol, beside=nop
        { const16 a4, (\symbol)@h; \beside } \format
        { const16 a4, (\symbol)@l; \beside } \format
        .set    pairs, pairs + 1
        .endm

# Six formats have a slot for which no operation is known, so they are given as bytes: a const16
# in slot 0, a nop where one is known, and zeros in the rest.
        .macro  raw bytes, symbol
        .bundle \bytes, (\symbol)@h
        .bundle \bytes, (\symbol)@l
        .set    pairs, pairs + 1
        .endm

        .macro  copy
        mov.a   a6, a4
        .endm

        .macro  vector_work turns
        .rept   \turns
        { ivp_lv2nx8_i v0, a4, 0; ivp_lv2nx8_i v1, a4, 64; addi a4, a4, 64; nop } F0
        { ivp_sv2nx8_i v2, a5, 0; nop; nop; ivp_addn_2x32 v2, v0, v1 } N0
        addi    a5, a5, 64
        { ivp_sapos_fp u1, a5; ivp_la_pp u0, a4; nop; nop } F1
        .endr
        .endm

        .macro  vector_kernel name, first, second
        .align  4
\name:
        entry   a1, 32
        bundled N2, \first
        bundled F0, \second
        bundled N1, output
        bundled F1, \first + 16
        bundled N0, calls, copy
        raw     "4f001418 060b0400 00440000 28500841", \second + 8      # F2
        vector_work 44
        raw     "4e000428 00000000 00000000 00b60100", lookup           # F3
        raw     "4f002408 66011006 00000000 00206040", lookup + 256     # F4
        raw     "4f000000 20b50c14 47048011 02ba0841", output + 16      # F6
        raw     "4f003408 06000000 00000000 40010641", double           # F7
        raw     "4f001400 00a00000 47c00010 808b0200", weights          # F11
        vector_work 30
        .reloc  0, R_XTENSA_NONE
        retw
        .endm

        .text
# The firmware calls init once the library is in place.
_init:
        entry   a1, 32
        address a2, calls
        movi    a3, 0
        s32i    a3, a2, 0
        retw

        .align  4
_fini:
        entry   a1, 32
        retw

# 0x7E: writes 0 to 7 to the output, and returns how many.
        .align  4
iota:
        entry   a1, 32
        address a3, output
        movi    a2, 0
        movi    a4, 8
        loop    a4, 1f
        s32i    a2, a3, 0
        addi    a2, a2, 1
        addi    a3, a3, 4
1:      retw

# 0x7C: the sum of the input.
        .align  4
reduce_sum:
        entry   a1, 32
        address a3, input
        movi    a2, 0
        movi    a4, 8
        loop    a4, 1f
        l32i    a5, a3, 0               # through the relocated pointer
        add     a2, a2, a5
        addi    a3, a3, 4
1:      retw

# 0x7D: the largest of the input.
        .align  4
reduce_max:
        entry   a1, 32
        address a3, input
        address a4, input + 32
        l32i    a2, a3, 0
1:      l32i    a5, a3, 0
        max     a2, a2, a5
        addi    a3, a3, 4
        bltu    a3, a4, 1b
        retw

# 0x45: the larger of each pair goes to the output. Returns their sum.
        .align  4
pool:
        entry   a1, 32
        address a3, input
        address a4, output
        movi    a2, 0
        movi    a5, 4
        loop    a5, 1f
        l32i    a6, a3, 0
        l32i    a7, a3, 4
        max     a6, a6, a7
        s32i    a6, a4, 0
        add     a2, a2, a6
        addi    a3, a3, 8
        addi    a4, a4, 4
1:      retw

# 0x46: copies the input to the output, and returns the last word.
        .align  4
copy:
        entry   a1, 32
        address a3, buffers
        l32i    a4, a3, 4               # two relocated words
        l32i    a3, a3, 0
        movi    a5, 8
        loop    a5, 1f
        l32i    a2, a3, 0
        s32i    a2, a4, 0
        addi    a3, a3, 4
        addi    a4, a4, 4
1:      retw

# 0x47: narrows the input to signed bytes, and returns them as they are packed in the first word.
        .align  4
cast:
        entry   a1, 32
        address a3, input
        address a4, output
        movi    a5, 8
        loop    a5, 1f
        l32i    a6, a3, 0
        clamps  a6, a6, 7
        s8i     a6, a4, 0
        addi    a3, a3, 4
        addi    a4, a4, 1
1:      addi    a4, a4, -8
        l32i    a2, a4, 0
        retw

# 0xF0:0: the dot product of the input and the weights.
        .align  4
dot:
        entry   a1, 32
        address a3, input
        address a4, weights
        movi    a2, 0
        movi    a5, 8
        loop    a5, 1f
        l32i    a6, a3, 0
        l16si   a7, a4, 0
        mull    a6, a6, a7
        add     a2, a2, a6
        addi    a3, a3, 4
        addi    a4, a4, 2
1:      retw

# 0xF0:1: the length of the library's name, through a pointer that straddles two words.
        .align  4
name_length:
        entry   a1, 32
        address a3, packed
        l32i    a4, a3, 0
        l32i    a5, a3, 4
        ssai    8
        src     a3, a5, a4              # the pointer at packed + 1
        movi    a2, -1
1:      l8ui    a4, a3, 0
        addi    a3, a3, 1
        addi    a2, a2, 1
        bnez    a4, 1b
        retw

# 0xF0:2: 1 + 2 + ... + 12 by recursion, deep enough to spill register windows.
        .align  4
triangle:
        entry   a1, 32
        movi    a10, 12
        call8   sum_down
        mov     a2, a10
        retw

        .align  4
sum_down:
        entry   a1, 32
        beqz    a2, 1f
        addi    a10, a2, -1
        call8   sum_down
        add     a2, a2, a10
1:      retw

# 0xF0:3: passes 5 through a table of function pointers.
        .align  4
pipeline:
        entry   a1, 32
        address a3, stages
        address a4, stages + 16
        movi    a10, 5
1:      l32i    a5, a3, 0
        callx8  a5
        addi    a3, a3, 4
        bltu    a3, a4, 1b
        mov     a2, a10
        retw

        .align  4
double:
        entry   a1, 32
        add     a2, a2, a2
        retw

        .align  4
square:
        entry   a1, 32
        mull    a2, a2, a2
        retw

# 0xF0:4: reads the first weight from a base 0x100 below the data segment, as a compiler
# might. Only the bias makes that base move with the data.
        .align  4
biased_load:
        entry   a1, 32
        address a3, weights - 0x100
        l16si   a2, a3, 0x100
        retw

        vector_kernel vector_add, input, weights
        vector_kernel vector_scale, weights, input
        vector_kernel vector_exp, lookup, input
        vector_kernel vector_gather, buffers, lookup
        vector_kernel vector_scatter, input, buffers
        vector_kernel vector_sort, input, stages

# The start symbol returns the kernel table.
        .org    0x5610
_start:
        entry   a1, 32
        address a2, kernels
        retw

# Shared vector code, which brings the counts and the size up to those of the real library.
        .align  4
vector_support:
        entry   a1, 32
        .set    offset, 0
        .rept   101 - pairs
        address a6, lookup + offset
        vector_work 8
        .set    offset, offset + 32
        .endr
        .reloc  0, R_XTENSA_NONE
        .reloc  0, R_XTENSA_NONE
        retw
        .org    0x6F1E

        .section .rodata
weights:
        .short  3, -1, 4, 1, -5, 9, 2, 6
name:   .asciz  "pool sample"
        .align  4
lookup: .set    value, 0
        .rept   0x2F0
        .byte   (value * 37) & 0xFF
        .set    value, value + 1
        .endr

        .data
input:  .word   7, -2, 300, 41, 5, 18, -160, 9
buffers:
        .word   input, output, weights, lookup, calls, kernels
stages: .word   double, square, double, double
# A packed structure: its three pointers lie 1, 2 and 3 bytes into a word.
packed: .byte   1
        .word   name
        .byte   2
        .word   input
        .byte   3
        .word   iota
        .byte   0
reserved:
        .space  0x1C

        .macro  kernel opcode, spec, function
        .byte   0, 0, \spec, \opcode
        .word   \function
        .endm

        .section kernel_info_table, "aw"
kernels:
        kernel  0x7E, 0, iota
        kernel  0x7C, 0, reduce_sum
        kernel  0x7D, 0, reduce_max
        kernel  0x45, 0, pool
        kernel  0x51, 0, vector_add
        kernel  0x46, 0, copy
        kernel  0x47, 0, cast
        kernel  0x52, 0, vector_scale
        kernel  0xF0, 0, dot
        kernel  0xF0, 1, name_length
        kernel  0xF0, 2, triangle
        kernel  0xF0, 3, pipeline
        kernel  0xF0, 4, biased_load
        kernel  0x53, 0, vector_exp
        kernel  0x54, 0, vector_gather
        kernel  0x55, 0, vector_scatter
        kernel  0x56, 0, vector_sort

# A library carries its own copy of the firmware's shared structure.
        .section .globstruct, "aw"
globstruct:
        .word   0x6099CB34, 0, 0, 0, 0, 0
        .word   0x1000, 0x1000, 0x1000, 0x1000
        .word   0xFFFFFF00, 0xFFFFFF00, 0xFFFFFF00, 0xFFFFFF00
        .word   0, 0, 0xFFFFFFFF, 0xFFFFFFFF

        .bss
output: .space  32
calls:  .space  0x1C
