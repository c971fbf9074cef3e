// A long run with every kind of member that a condition can name.
struct counter {
    unsigned count;
    static unsigned calls;
};
struct tag { short mark; };
struct common { unsigned deep; };
unsigned counter::calls, outside;

struct mixer : tag, counter {
    union { unsigned seed; unsigned char low; };
    unsigned &far;
    common *other;
    void mix();
};

__attribute__((noinline)) void spread(common &part, const unsigned &total)
{
    part.deep = total >> 5;
}

// The arguments are narrow, come after a pair of registers, and overflow onto the stack.
__attribute__((noinline)) void narrow(signed char byte, long long pair, short half, int sixth, int last)
{
    char text[8];
    for (int i = 0; i < (last & 3); i++)
        text[i] = byte + half;
    asm volatile("" : : "r"(text) : "memory");
}

__attribute__((noinline)) void mixer::mix()
{
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    count += seed >> 28;
    mark = seed >> 9;
    far = seed >> 3;
    spread(*other, seed);
    calls++;
    narrow(seed & 31, 0, seed >> 7, 0, seed >> 11);
}

struct left : virtual common { unsigned own; };
struct right : virtual common {};
struct both : left, right {};

// The base lies at another distance in each of the two objects.
__attribute__((noinline)) void climb(left *object)
{
    object->own += outside;
    object->deep = object->own >> 7;
}

both *sometimes;
common commons[2];
mixer mixers[2] = {{{0}, {0}, {1}, outside, &commons[0]}, {{0}, {0}, {77}, outside, &commons[1]}};

extern "C" void run()
{
    left plain = {};
    both joined = {};
    for (int round = 0; round < ROUNDS; round++) {
        mixers[round & 1].mix();
        climb(round & 2 ? &plain : &joined);
        sometimes = round & 4 ? &joined : nullptr;
    }
}
