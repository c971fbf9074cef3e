/* Further kernels, which the checks were not written against. Those whose names start with bad_ have one mistake. */
#include "tiles.h"

/* Halves the number of parts in each round. */
static inline void tree(uint32_t rounds_with_a_barrier) {
    const uint32_t me = core_id();
    PARTS[me] = my_sum();
    for (uint32_t round = 1, half = CORES / 2; half > 0; round++, half /= 2) {
        if (round <= rounds_with_a_barrier) barrier(round);
        if (me < half) PARTS[me] += PARTS[me + half];
    }
    if (me == 0) *TOTAL = PARTS[0];
}

void sum_by_tree(void) { tree(3); }
void bad_last_round(void) { tree(2); }

/* Core 0 hands each row's sum to core 1 through one word, and waits until that has been taken. */
static inline void hand_over(int waits_until_taken) {
    uint32_t *given = READY, *taken = READY + 1;
    int32_t total = 0;
    if (core_id() > 1) return;
    for (uint32_t row = 0; row < ROWS; row++) {
        if (core_id() == 0) {
            const int32_t sum = sum_of_rows(row, 1);
            while (waits_until_taken && PEEK(taken) < row) {}
            PARTS[0] = sum;
            fence();
            POKE(given, row + 1);
        } else {
            while (PEEK(given) <= row) {}
            total += PEEK(&PARTS[0]);
            fence();
            POKE(taken, row + 1);
        }
    }
    if (core_id() == 1) *TOTAL = total;
}

void sum_by_mailbox(void) { hand_over(1); }
void bad_mailbox(void) { hand_over(0); }

/* The rows are handed out under a lock. */
void scale_by_queue(void) {
    for (;;) {
        lock();
        const uint32_t row = PARTS[0]++;
        unlock();
        if (row >= ROWS) return;
        scale(Y(row), X(row), COLUMNS);
    }
}

/* It says that its part is there before it is. */
void bad_early_flag(void) {
    const int32_t mine = my_sum();
    POKE(&READY[core_id()], 1);
    fence();
    PARTS[core_id()] = mine;
    if (core_id() != 0) return;
    for (uint32_t other = 0; other < CORES; other++)
        while (!PEEK(&READY[other])) {}
    *TOTAL = sum_of_parts();
}

/* Each core waits for the next, and the last for the first. */
void bad_ring(void) {
    for (uint32_t looks = 0; looks < SPIN_LIMIT && !PEEK(&READY[(core_id() + 1) % CORES]); looks++) {}
    POKE(&READY[core_id()], 1);
}

/* Stores the cycles of a whole call of the barrier, and of some work, as the core itself sees them. */
void own_cycles(void) {
    const uint32_t start = cycles();
    int32_t rows[COLUMNS];
    dma_start(rows, 0, X(core_id()), 0, ROW_BYTES, 1);
    dma_wait();
    PARTS[core_id()] = my_sum() / (rows[0] | 1);
    fence();
    POKE(&READY[core_id()], 1);
    while (!PEEK(&READY[7])) {}
    dma_give_back();
    POKE(&TICKET[core_id()], cycles() - start);
}
