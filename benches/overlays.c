/* Two filters take turns at one address, and each runs for some 30,000 instructions. A third never comes in.
   tests/vectors/source/overlays.ld places them. */
extern unsigned __load_start_first[], __load_stop_first[], __load_start_second[], __load_stop_second[];
unsigned samples[256], total;

__attribute__((noinline)) unsigned scramble(unsigned word) {
    word ^= word << 13;
    word ^= word >> 17;
    return word ^ word << 5;
}

__attribute__((noinline, section(".first"))) void fill(unsigned (*next)(unsigned), unsigned *to, int count) {
    for (int i = 0; i < 8 * count; i++) to[i & (count - 1)] = next(to[(i - 1) & (count - 1)] + i);
}

__attribute__((noinline, section(".second"))) unsigned weigh(const unsigned *from, int count) {
    unsigned sum = 0;
    for (int i = 0; i < 12 * count; i++) sum += from[i & (count - 1)] >> (i & 7);
    return sum;
}

__attribute__((section(".third"))) int unused(int a, int b) { return (a << 3) * b + (a ^ b) / 8 + (a & 77) * (b | 5); }

static void load(unsigned *from, unsigned *end) {
    for (volatile unsigned *to = (unsigned *)fill; from < end;) *to++ = *from++;
}

void run(void) {
    for (int round = 0; round < ROUNDS; round++) {
        load(__load_start_first, __load_stop_first);
        fill(scramble, samples, 256);
        load(__load_start_second, __load_stop_second);
        total += weigh(samples, 256);
    }
}
