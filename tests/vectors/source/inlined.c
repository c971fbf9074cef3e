/* Lines that begin with inlined calls, hold nothing else, or go on after them. */
static volatile int sink, rounds = 3;
static int total;

static inline int square(int x) {
    sink = x;
    return x * x;
}

static inline void put(int value) {
    sink = value;
}

static inline void put_two(int value) {
    put(value);
    put(value + 1);
}

/* Clang merges the last two calls into one, which it gives no line. */
__attribute__((noinline)) void work(void) {
    int count = rounds;
    put(100);
    for (int i = 0; i < count; i++) {
        put_two(i);
        total += square(i) + square(count);
    }
    put(7); put(8);
    if (rounds & 1)
        put(55);
    else
        put(66);
    sink = total;
}

int run(void) {
    work();
    return 0;
}
