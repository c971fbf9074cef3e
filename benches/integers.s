# A loop like that of an operator on bytes: it adds two arrays of random bytes, scales the sums in wide
# lanes, and clips them. A turn has 17 operations in 10 instructions.
        .firmware
        const16 a7, 0x0008
        const16 a7, 0
        mov     a2, a7
        const16 a5, 0
        const16 a5, 0x4000
        movi    a3, 1999
1:      slli    a4, a3, 13
        xor     a3, a3, a4
        extui   a4, a3, 17, 15
        xor     a3, a3, a4
        slli    a4, a3, 5
        xor     a3, a3, a4
        s32i    a3, a2, 0
        addi    a2, a2, 4
        addi    a5, a5, -1
        bnez    a5, 1b
        movi    a6, 10
        movi    a8, 725
        movi    a9, 100
        { ivp_movva16 v10, a8 }
        { ivp_movva16 v11, a9 }
        neg     a9, a9
        { ivp_movva16 v12, a9 }
2:      mov     a2, a7
        addmi   a3, a7, 0x7F00
        addmi   a4, a3, 0x7F00
        movi    a5, 500
        loop    a5, 3f
        { ivp_lanx8s_ip v0, u0, a2; ivp_lanx8s_ip v1, u1, a3 }
        { ivp_lanx8s_ip v2, u0, a2; ivp_addnx16 v4, v0, v1 }
        { ivp_lanx8s_ip v3, u1, a3; ivp_mulnx16 wv0, v4, v10 }
        { ivp_packvrnx48 v6, wv0, a6; ivp_addnx16 v5, v2, v3 }
        { ivp_mulnx16 wv1, v5, v10; ivp_minnx16 v6, v6, v11 }
        { ivp_packvrnx48 v7, wv1, a6; ivp_maxnx16 v6, v6, v12 }
        { addi a10, a10, 64; ivp_minnx16 v7, v7, v11 }
        { ivp_maxnx16 v7, v7, v12 }
        { ivp_sel2nx8i v8, v7, v6, 63 }
        { ivp_sa2nx8_ip v8, u2, a4 }
3:      j       2b
