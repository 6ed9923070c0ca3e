// Sums by key, in a hash table for each thread.
#include "bench/suites/algorithms/peers/peers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// An open-addressed table that grows. No key is zero.
typedef struct Entry {
    uint64_t key;
    double total;
} Entry;

typedef struct Table {
    Entry *entries;
    long bits, used;
} Table;

static Table new_table(long bits) {
    size_t size = sizeof(Entry) << bits, huge = 2 << 20;
    Entry *entries = aligned_alloc(size < huge ? 64 : huge, size);
    if (size >= huge)
        madvise(entries, size, MADV_HUGEPAGE);
    return (Table){memset(entries, 0, size), bits, 0};
}

static long home(const Table *t, uint64_t key) {
    return key * 0x9e3779b97f4a7c15u >> (64 - t->bits);
}

static inline void add(Table *t, uint64_t key, double value) {
    long at = home(t, key);
    for (; t->entries[at].key != key; at = (at + 1) & ((1L << t->bits) - 1))
        if (!t->entries[at].key) {
            t->entries[at].key = key;
            t->used++;
            break;
        }
    t->entries[at].total += value;
}

static void absorb(Table *into, Table from) {
    for (long i = 0; i < 1L << from.bits; i++)
        if (from.entries[i].key)
            add(into, from.entries[i].key, from.entries[i].total);
    free(from.entries);
}

static void make_room(Table *t, long more) {
    while ((t->used + more) * 3 > 1L << t->bits) {
        Table old = *t;
        *t = new_table(old.bits + 1);
        absorb(t, old);
    }
}

long group_by(const uint64_t *keys, const double *values, long n, uint64_t *distinct, double *totals) {
    Table tables[MOST_THREADS];
#pragma omp parallel
    {
        Share s = my_share(n);
        Table t = new_table(13);
        for (long block = s.lo; block < s.hi; block += 256) {
            make_room(&t, 256);
            for (long i = block; i < least(block + 256, s.hi); i++) {
                if (t.bits > 15)
                    __builtin_prefetch(&t.entries[home(&t, keys[least(i + 24, n - 1)])]);
                add(&t, keys[i], values[i]);
            }
        }
        tables[s.index] = t;
    }
    for (int t = 1; t < omp_get_max_threads(); t++) {
        make_room(tables, tables[t].used / 3);
        absorb(tables, tables[t]);
    }
    long count = 0;
    for (Entry *e = tables->entries; count < tables->used; e++) {
        distinct[count] = e->key;
        totals[count] = e->total;
        count += e->key != 0;
    }
    free(tables->entries);
    return count;
}
