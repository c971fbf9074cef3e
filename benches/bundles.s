# A running checksum over an array, in which four of five instructions are bundles. They hold 2.25
# operations on average.
        .firmware
        const16 a7, 0x0008
        const16 a7, 0
1:      { movi a5, 1000; mov.a a2, a7 }
2:      { l32i a3, a2, 0; addi a6, a6, 3; addi a5, a5, -1 }
        { add a4, a4, a3; extui a8, a6, 2, 8 }
        xor     a3, a3, a8
        { s32i a3, a2, 0; addi a2, a2, 4 }
        { bnez.w15 a5, 2b; addi a9, a9, 1 }
        j       1b
