// Counts with no store for each byte. A byte becomes a row of bits, of which only its bin's is set, and a tree of
// carry-save adders sums many rows at once, each bit for itself. Only its last carry is taken apart and counted.
//
// An instruction set's file includes this after defining INLINE, Vector, Window (the bins in hand) and these:
//   rows_at(bytes, vector, window)   the rows of that vector's worth of the bytes
//   add_carrying(&sum, a, b)         adds two bits to each of `sum`, and returns the carries

enum { TREE_VECTORS = 16, TREE_LEVELS = 4 };

// The bits of the sums so far. The lowest is in two parts, since one chain of additions would be too slow.
typedef struct Adders {
    Vector other_ones, bits[TREE_LEVELS];
} Adders;

INLINE Vector add_pair(Vector *ones, const uint8_t *bytes, int first, Window window) {
    return add_carrying(ones, rows_at(bytes, first, window), rows_at(bytes, first + 1, window));
}

INLINE Vector add_four(Adders *adders, const uint8_t *bytes, int first, Window window) {
    Vector twos = add_pair(&adders->bits[0], bytes, first, window);
    return add_carrying(&adders->bits[1], twos, add_pair(&adders->other_ones, bytes, first + 2, window));
}

INLINE Vector add_eight(Adders *adders, const uint8_t *bytes, int first, Window window) {
    Vector fours = add_four(adders, bytes, first, window);
    return add_carrying(&adders->bits[2], fours, add_four(adders, bytes, first + 4, window));
}

// Returns the carries, each of which stands for TREE_VECTORS bytes.
INLINE Vector add_tree(Adders *adders, const uint8_t *bytes, Window window) {
    Vector eights = add_eight(adders, bytes, 0, window);
    return add_carrying(&adders->bits[3], eights, add_eight(adders, bytes, 8, window));
}

// Fills the bytes up to a whole number of steps with zeros, which it takes off the first count beforehand.
INLINE int64_t pad_with_zeros(uint8_t *bytes, int64_t length, int64_t step, uint64_t *counts) {
#pragma GCC unroll 16
    for (int64_t at = 0; at < step; at += sizeof(Vector))
        memcpy(bytes + length + at, &(Vector){0}, sizeof(Vector));
    counts[0] -= -length & (step - 1);
    return length + (-length & (step - 1));
}
