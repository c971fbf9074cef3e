/* Two functions that take turns at one address. overlays.ld places them. */
extern unsigned __load_start_first[], __load_stop_first[], __load_start_second[], __load_stop_second[];
int total;

__attribute__((section(".first"))) int one(int a, int b) { return a ^ b; }
__attribute__((section(".second"))) int two(int a, int b) { return a - b; }

static void load(unsigned *from, unsigned *end) {
    for (volatile unsigned *to = (unsigned *)one; from < end;) *to++ = *from++;
}

void run(void) {
    for (int i = 0; i < 5; i++) {
        if (i & 1) load(__load_start_first, __load_stop_first), total += one(i, 7);
        else load(__load_start_second, __load_stop_second), total += two(i, 7);
    }
}
