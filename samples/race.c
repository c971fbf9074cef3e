/* Two kernels in C that add up a tile on eight cores. The first has a race. */
#include "kernel.h"

enum { ROWS = 32, COLUMNS = 16 };
/* The barrier has the first 96 bytes of partition 0. */
#define PARTS ROW(int32_t, 0x100, 0)
#define X(row) ROW(int32_t, 0x200, row)
#define TOTAL ROW(int32_t, 0x300, 0)

static inline void add_my_rows(void) {
    int32_t part = 0;
    for (uint32_t row = core_id(); row < ROWS; row += CORES)
        for (uint32_t column = 0; column < COLUMNS; column++)
            part += X(row)[column];
    PARTS[core_id()] = part;
}

static inline void add_the_parts(void) {
    int32_t total = 0;
    for (uint32_t core = 0; core < CORES; core++)
        total += PARTS[core];
    *TOTAL = total;
}

void hasty_sum(void) {
    add_my_rows();
    if (core_id() == 7) add_the_parts();
}

void sum(void) {
    add_my_rows();
    barrier(1);
    if (core_id() == 7) add_the_parts();
}
