/* Two locals are used before they are set, each after a long time in which they are used well. */
volatile unsigned total, kept;

__attribute__((noinline)) void fill(volatile unsigned *to, int count) {
    for (int i = 0; i < count; i++) to[i] = total++;
}

/* The unset word is copied to memory, and decides a branch only in a later call. */
__attribute__((noinline)) void copy(int count) {
    volatile unsigned words[4];
    fill(words, count);
    kept = words[3];
}

__attribute__((noinline)) void use(void) { if (kept & 1) total += 3; }

void run(void) {
    volatile unsigned table[64];
    for (int round = 0; round < 24000; round++) {
        fill(table, 8);
        copy(round == 9000 ? 3 : 4), use();
        if (table[round == 23000 ? 8 : 7] == 5) total++;
    }
}
