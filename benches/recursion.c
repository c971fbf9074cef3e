/* A deep recursion, in which no two calls are reached by the same chain of return addresses. */
volatile int total;

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

void run(void) { total = fibonacci(40); }
