# A running sum over an array of vectors. Each bundle has one vector operation and nothing else.
        .firmware
        const16 a7, 0x0008
        const16 a7, 0
        mov     a2, a7
        movi    a5, 1024
1:      mull    a3, a5, a2
        s32i    a3, a2, 0
        addi    a2, a2, 4
        addi    a5, a5, -1
        bnez    a5, 1b
2:      mov     a2, a7
        .rept   64
        { ivp_lv2nx8_i v1, a2, 0 }
        { ivp_addn_2x32 v2, v2, v1 }
        { ivp_maxnx16 v3, v2, v1 }
        { ivp_srain_2x32 v4, v3, 3 }
        { ivp_xor2nx8 v5, v4, v1 }
        { ivp_sv2nx8_ip v5, a2, 64 }
        .endr
        j       2b
