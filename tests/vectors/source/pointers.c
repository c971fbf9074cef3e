/* Ends with pointers of every kind in its data, so that no two builds have the same bytes. */
struct node { struct node *next; int value; const char *name; int (*step)(int); };
struct node nodes[8], *past_the_end;
int *was_on_the_stack;

static int step(int value) { return value + STEP; }

void run(void)
{
    static int calls;
    volatile int local = 0;
    for (int i = 0; i < 8; i++) {
        nodes[i] = (struct node){&nodes[(i + 1) & 7], local, i & 1 ? "odd" : "even", step};
        local = nodes[i].step(local);
        calls++;
    }
    past_the_end = nodes + 8;
    was_on_the_stack = (int *)&local + calls - 8;
}
