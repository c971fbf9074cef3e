// Every kind of type, an inlined call, and C++ names.
enum colour { RED, GREEN = 5, BLUE = -1 };
struct flags { unsigned low : 3; int signed_bits : 5; unsigned wide : 20; };
union either { unsigned word; unsigned char bytes[4]; };
struct all {
    colour shade;
    flags bits;
    either mixed;
    short grid[2][3];
    const char *text;
    float ratio;
    double precise;
    long long big;
    bool yes;
    all *next;
};
all sample = {GREEN, {5, -3, 70000}, {0x04030201}, {{1, 2, 3}, {4, -5, 6}}, "a\tb", 1.5f, -0.25, -(1LL << 40), true, &sample};
volatile int sink;

namespace net {
struct queue {
    int length;
    void push(int amount);
};
__attribute__((noinline)) void queue::push(int amount)
{
    length += amount;
    sink = length;
}
queue outgoing;
}

static inline __attribute__((always_inline)) void twice(int amount)
{
    net::outgoing.push(amount);
    net::outgoing.push(amount + 1);
}

extern "C" void run()
{
    for (int round = 0; round < sample.grid[0][2]; round++)
        twice(10 * round);
    sink = 0;
}
