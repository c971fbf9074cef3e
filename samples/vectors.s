# A vector kernel, which adds two rows of 32 bytes, scales the sums and clips them.

        .text
_start:
        entry   a1, 32
        const16 a2, kernels@h
        const16 a2, kernels@l
        retw

# Sets each byte of out to 3/4 of x + y, rounded, and at most 100. Returns the greatest.
        .align  4
blend:
        entry   a1, 32
        { const16 a3, x@h; movi a5, 2 }
        { const16 a3, x@l; movi a6, 100 }
        { const16 a4, out@h; movi a7, 32 }
        { const16 a4, out@l; movi a8, 3 }
        { ivp_la_pp u0, a3 }
load:   { ivp_lanx8s_ip v0, u0, a3 }
        { ivp_lanx8s_ip v1, u0, a3 }
sum:    { ivp_movva16 v3, a8; ivp_addnx16 v2, v0, v1 }
scale:  { ivp_movva16 v5, a6; ivp_mulnx16 wv0, v2, v3 }
round:  { ivp_packvrnx48 v4, wv0, a5 }
compare:
        { ivp_ltnx16 vb0, v5, v4 }
clip:   { ivp_mov2nx8t v6, v5, v4, vb0 }
narrow: { ivp_sel2nx8i v7, v6, v6, 63 }
        { ivp_zalign u1 }
store:  { ivp_sav2nx8_xp v7, u1, a4, a7 }
        { ivp_sapos_fp u1, a4 }
reduce: { ivp_rmaxnx16 v8, v6 }
        { ivp_movav16 a2, v8 }
        retw

        .data
x:      .byte   10, 20, -30, 90, 50, 120, -70, 8, 9, 10, 11, 12, 13, 14, 15, 16
        .byte   -1, -2, -3, -4, -5, -6, -7, -8, 40, 41, 42, 43, 44, 45, 46, 47
y:      .byte   2, 4, 6, 80, -10, 100, -20, 1, 3, 5, 7, 9, 11, 13, 15, 17
        .byte   60, 50, 40, 30, 20, 10, 0, -10, -20, -30, -40, -50, -60, -70, -80, -90
out:    .space  32

        .section kernel_info_table, "aw"
kernels:
        .byte   0, 0, 0, 0x7E
        .word   blend
