/* A stripped host library, shaped like the runtime's: blobs and firmware for two chips. */

/* It holds none of AWS's code. Its first blob is blob.s, the others are samples, and its firmware is the built-in one
   as flat images. It is only ever read, so it needs no C library. */

typedef void getter(const void **address, unsigned long *size);

/* Puts a file into .rodata, with a getter that gives its address and its size. */
#define HOLD(name, file)                                                                                               \
    __asm__(".section .rodata\n .balign 32\n 1: .incbin \"" file "\"\n 2:\n .text\n .balign 16\n" #name                \
            ": lea 1b(%rip), %rax\n mov %rax, (%rdi)\n movq $2b - 1b, (%rsi)\n ret\n");                                \
    __attribute__((visibility("hidden"))) getter name

HOLD(cayman_iram, "iram.bin");
HOLD(cayman_dram, "dram.bin");
HOLD(cayman_blob_0, "blob.elf");
HOLD(cayman_blob_1, "tiny.elf");
HOLD(mariana_iram, "iram.bin");
HOLD(mariana_dram, "dram.bin");
HOLD(mariana_blob_0, "bundles.elf");
HOLD(manifest, "manifest.json");

enum { CAYMAN_Q7_POOL = 13, MARIANA_Q7_POOL = 21, CORE_TYPES = 38 };
enum { PERF = 1 };

/* The image list: for each core type its flavors, each with the getters of IRAM, DRAM, SRAM and EXTRAM. */
static const struct flavor {
    unsigned long key;
    getter *regions[4];
} cayman_flavor = {PERF, {cayman_iram, cayman_dram}}, mariana_flavor = {PERF, {mariana_iram, mariana_dram}};

static const struct {
    unsigned long count;
    const struct flavor *flavors;
} image_list[CORE_TYPES] = {[CAYMAN_Q7_POOL] = {1, &cayman_flavor}, [MARIANA_Q7_POOL] = {1, &mariana_flavor}};

int nrtucode_get_memory_image(unsigned type, unsigned region, const void **address, unsigned long *size) {
    if (type >= CORE_TYPES || !image_list[type].count || region > 1) return 1;
    image_list[type].flavors->regions[region](address, size);
    return 0;
}

/* A library table for each chip: for each blob its getter, and that of its manifest. */
static const struct row {
    getter *blob, *manifest;
} cayman_libraries[] = {{cayman_blob_0, manifest}, {cayman_blob_1, manifest}};
static const struct row mariana_libraries[] = {{mariana_blob_0, manifest}};

const struct row *libraries_of(unsigned type) { return type == CAYMAN_Q7_POOL ? cayman_libraries : mariana_libraries; }
