/* Firmware in C, with DWARF: a name that is too long overwrites a function pointer. */

enum state { IDLE, BUSY };

struct device {
    char name[8];
    int (*handler)(int);
    enum state state;
    unsigned served;
};

struct device devices[2];
int total;

static int on_request(int value)
{
    return value + 1;
}

static void copy_text(char *to, const char *from)
{
    while (*from)
        *to++ = *from++;
    *to = 0;
}

static void add_device(struct device *device, const char *name)
{
    device->handler = on_request;
    copy_text(device->name, name);
}

static int serve(struct device *device, int value)
{
    int result;

    device->state = BUSY;
    result = device->handler(value);
    device->served++;
    device->state = IDLE;
    return result;
}

int main(void)
{
    add_device(&devices[0], "uart0");
    add_device(&devices[1], "dma_engine0");
    for (int round = 0; round < 4; round++)
        total += serve(&devices[round == 3], round);
    return total != 10;
}

/* Sets the stack, calls main, and exits with its result through simcall. */
__asm__(".text; .literal_position; .align 4; .global _start\n"
        "_start: movi a1, 0x200000; call0 main\n"
        "mov a3, a2; movi a2, 1; .byte 0x00, 0x51, 0x00");
