/* A long run with every kind of variable that a condition can name. */
struct node {
    int value;
    signed flags : 3;
    unsigned rest : 5;
    float weight;
    struct node *next;
};

struct node nodes[4];
unsigned total, seed = 1;

__attribute__((noinline)) unsigned mix(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    return seed ^= seed << 5;
}

/* The array's length varies, and so does the distance from the stack pointer to the other locals. */
__attribute__((noinline)) unsigned visit(struct node *node, int depth) {
    volatile unsigned sum = mix() >> 8;
    volatile unsigned row[1 + (sum & 15)];
    volatile unsigned sometimes;
    if (sum % 256 > 200) sometimes = sum;
    row[0] = mix();
    node->value = row[0] >> 1;
    node->flags = sum;
    union { unsigned bits; float number; } weight = {0x3F000000 | sum >> 1};
    node->weight = weight.number;
    if (depth) sum += visit(node->next, depth - 1);
    return sum + row[0];
}

struct pair { short low, high; int whole; };

/* An optimised build keeps the sum and the pair in pieces, and only says how to work the others out. */
__attribute__((noinline)) unsigned long long fold(unsigned long long wide, signed char step, struct pair pair, int count) {
    int worked = (count >> 3 ^ -count) << (count & 7), small = count < -5;
    int least = count < 77 ? count : 77, distance = count < 0 ? -count : count;
    struct pair copy = {step, count, mix()};
    wide += (unsigned long long)mix() << 20;
    pair.whole += mix();
    return wide + mix() + copy.whole + pair.whole + pair.high + count;
}

/* The distance between the rows varies. */
__attribute__((noinline)) void spill(int rows, int columns, volatile unsigned grid[rows][columns]) {
    grid[1][1] = mix();
}

void run(void) {
    static unsigned cells[16];
    unsigned long long wide = 1;
    for (int i = 0; i < 4; i++) nodes[i].next = &nodes[(i + 1) & 3];
    volatile int late;
    for (int round = 0; round < 700; round++) {
        total += visit(&nodes[round & 3], 3);
        wide = fold(wide, total, (struct pair){total >> 3, total >> 9, round}, total * 77777);
        spill(2, 2 + (total & 3), (void *)cells);
        if (round == 400 || round == 650) late = round;
    }
}
