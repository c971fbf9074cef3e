/* Sorts and formats numbers with the C library, ROUNDS times, and gives a checksum of the text.
   It builds for the core and for the host, so that the two results can be compared. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 256

/* written_once shares its page with bytes that every round writes, which is the hard case for "previous write". */
volatile uint32_t written_once;
static int32_t numbers[COUNT];
static uint32_t seed = 0x2545F491;

static uint32_t random_word(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed;
}

static int compare(const void *one, const void *other) {
    int32_t a = *(const int32_t *)one, b = *(const int32_t *)other;
    return (a > b) - (a < b);
}

uint32_t checksum(void) {
    uint32_t sum = 0;
    written_once = 1;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++) numbers[i] = (int32_t)random_word();
        qsort(numbers, COUNT, sizeof numbers[0], compare);
        for (int i = 0; i < COUNT; i += 8) {
            char text[64];
            int length = snprintf(text, sizeof text, "%3d: %ld %08lx %s", i, (long)numbers[i],
                                  (unsigned long)(uint32_t)numbers[i + 1], numbers[i] < 0 ? "low" : "high");
            for (int j = 0; j < length; j++) sum = sum * 31 + (unsigned char)text[j];
        }
    }
    return sum;
}

#ifdef __XTENSA__
/* This toolchain's libgcc lacks the divide helpers. */
static uint32_t divide(uint32_t dividend, uint32_t divisor, uint32_t *remainder) {
    uint32_t quotient = 0, bit = 1;
    while (divisor < dividend && !(divisor >> 31)) divisor <<= 1, bit <<= 1;
    for (; bit; divisor >>= 1, bit >>= 1)
        if (dividend >= divisor) dividend -= divisor, quotient |= bit;
    *remainder = dividend;
    return quotient;
}
uint32_t __udivsi3(uint32_t a, uint32_t b) { uint32_t rest; return divide(a, b, &rest); }
uint32_t __umodsi3(uint32_t a, uint32_t b) { uint32_t rest; divide(a, b, &rest); return rest; }

uint32_t result;
uint32_t stack[2048] __attribute__((aligned(16)));

/* Keeps the checksum in result, and exits through simcall, for which this assembler has no name. */
__asm__(".text\n .literal_position\n .align 4\n .global _start\n"
        "_start: movi a1, stack + 8192\n call0 checksum\n movi a3, result\n s32i a2, a3, 0\n"
        " movi a2, 1\n movi a3, 0\n .byte 0x00, 0x51, 0x00\n");
#else
int main(void) { printf("%lu\n", (unsigned long)checksum()); }
#endif
