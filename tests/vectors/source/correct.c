/* Correct code that reads bytes which it has not written, and calls the C library. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

volatile unsigned sink;
static char heap[4096];
static unsigned used;
void *sbrk(int more) { used += more; return heap + used - more; }

static int by_value(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
struct padded { char tag; int value; unsigned on : 1, off : 1; };
__attribute__((noinline)) static struct padded make(int value)
{
    struct padded made;
    made.tag = 1, made.value = value, made.on = 1;
    return made;
}

void run(void)
{
    int numbers[40];
    char text[32], copy[32];
    for (int i = 0; i < 30; i++)
        numbers[i] = i * 37 & 63;
    qsort(numbers, 30, sizeof *numbers, by_value);
    snprintf(text, sizeof text, "%d %s %x", numbers[3], "and", numbers[29]);
    strcpy(copy, text);
    char *kept = malloc(strlen(copy) + 1);
    struct padded made = make(strcmp(copy, text));
    if (kept && made.on && made.tag)
        sink = 1 + made.value;
    free(kept);
}

/* The compiler's library lacks these. */
unsigned __udivsi3(unsigned a, unsigned b) { unsigned q = 0; while (a >= b) a -= b, q++; return q; }
unsigned __umodsi3(unsigned a, unsigned b) { while (a >= b) a -= b; return a; }
int __divsi3(int a, int b) { return __udivsi3(a, b); }
