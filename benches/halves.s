# A loop like that of an operator on halves: it works out a * x + y for two arrays of random numbers, and
# then a leaky ReLU. A turn has 9 operations in 6 instructions.
        .firmware
        const16 a7, 0x0008
        const16 a7, 0
        mov     a2, a7
        const16 a5, 0
        const16 a5, 0x4000
        movi    a3, 1999
        const16 a6, 0xBFFF
        const16 a6, 0xBFFF
1:      slli    a4, a3, 13
        xor     a3, a3, a4
        extui   a4, a3, 17, 15
        xor     a3, a3, a4
        slli    a4, a3, 5
        xor     a3, a3, a4
        and     a4, a3, a6
        s32i    a4, a2, 0
        addi    a2, a2, 4
        addi    a5, a5, -1
        bnez    a5, 1b
        const16 a8, 0x3E00
        { ivp_movva16 v10, a8 }
        const16 a8, 0x3400
        { ivp_movva16 v11, a8 }
2:      mov     a2, a7
        addmi   a3, a7, 0x7F00
        addmi   a4, a3, 0x7F00
        movi    a5, 500
        loop    a5, 3f
        { ivp_la2nx8_ip v0, u0, a2; ivp_la2nx8_ip v1, u1, a3 }
        { addi a10, a10, 64; ivp_mulanxf16 v1, v0, v10 }
        { ivp_mulnxf16 v2, v1, v11; ivp_oltnxf16 vb0, v1, v12 }
        { ivp_mov2nx8t v3, v2, v1, vb0 }
        { ivp_maxnxf16 v13, v13, v3 }
        { ivp_sa2nx8_ip v3, u2, a4 }
3:      j       2b
