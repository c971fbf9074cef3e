#ifndef STACK
#define STACK 0x200000
#endif
        .text
        .literal_position
        .align  4
        .global _start
_start: movi    a1, STACK
        call0   run
        waiti   0
