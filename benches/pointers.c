/* Keeps random keys in a binary tree and in a hash table of linked lists, for ever. Nearly every
   instruction follows a pointer or takes a branch that depends on a key. */
#include <stddef.h>
#include <stdint.h>

#define NODES 2000
#define BUCKETS 128

struct node {
    uint32_t key, count;
    struct node *child[2], *next;
};

static struct node pool[NODES], *root, *buckets[BUCKETS];
static uint32_t seed = 88172645;
volatile uint32_t found;

static uint32_t random_key(void) {
    seed ^= seed << 13;
    seed ^= seed >> 17;
    seed ^= seed << 5;
    return seed >> 20;
}

static struct node **place_in_tree(uint32_t key) {
    struct node **link = &root;
    while (*link && (*link)->key != key) link = &(*link)->child[key > (*link)->key];
    return link;
}

static struct node *in_table(uint32_t key) {
    struct node *node = buckets[key % BUCKETS];
    while (node && node->key != key) node = node->next;
    return node;
}

static uint32_t height(const struct node *node) {
    if (!node) return 0;
    uint32_t left = height(node->child[0]), right = height(node->child[1]);
    return 1 + (left > right ? left : right);
}

void run(void) {
    for (;;) {
        root = NULL;
        for (int i = 0; i < BUCKETS; i++) buckets[i] = NULL;
        for (struct node *fresh = pool; fresh < pool + NODES;) {
            uint32_t key = random_key();
            struct node **link = place_in_tree(key);
            if (!*link) {
                *fresh = (struct node){.key = key, .next = buckets[key % BUCKETS]};
                *link = buckets[key % BUCKETS] = fresh++;
            }
            (*link)->count++;
            found += in_table(random_key()) != NULL;
        }
        found += height(root);
    }
}
