// The best Smith-Waterman score of two sequences. OpenMP runs a wavefront of tiles, and lanes take a tile's
// anti-diagonals.
#include "bench/suites/apps/app.h"

#include <string.h>

enum { TILE = 512 };
static long n;
static unsigned char *a, *b;
static int *bottoms, *rights, want[1], got[1];

static inline int larger(int x, int y) {
    return x > y ? x : y;
}

// `top` and `left` are the scores beside the tile, from its corner on; they are replaced by its own last row and
// column.
static int tile(const unsigned char *rows, const unsigned char *columns, int *top, int *left) {
    int store[3][TILE + 1], *older = store[0], *last = store[1], *next = store[2], down[TILE], back[TILE], best = 0;
    for (int i = 0; i < TILE; i++) {
        down[i] = rows[i];
        back[i] = columns[TILE - 1 - i];
    }
    older[0] = top[0];
    last[0] = top[1];
    last[1] = left[1];
    top[0] = left[TILE];
    for (long diagonal = 2; diagonal <= 2 * TILE; diagonal++) {
        long lo = larger(1, diagonal - TILE), hi = diagonal - 1 < TILE ? diagonal - 1 : TILE;
#pragma omp simd reduction(max : best)
        for (long i = lo; i <= hi; i++) {
            int paired = older[i - 1] + (down[i - 1] == back[TILE - diagonal + i] ? 2 : -1);
            next[i] = larger(larger(paired, 0), larger(last[i - 1], last[i]) - 1);
            best = larger(best, next[i]);
        }
        if (diagonal <= TILE) {
            next[0] = top[diagonal];
            next[diagonal] = left[diagonal];
        } else {
            top[diagonal - TILE] = next[TILE];
            left[diagonal - TILE] = next[diagonal - TILE];
        }
        int *spare = older;
        older = last;
        last = next;
        next = spare;
    }
    return best;
}

static void openmp(void) {
    int tiles = n / TILE, best = 0;
    memset(bottoms, 0, sizeof(int) * tiles * (TILE + 1));
    memset(rights, 0, sizeof(int) * tiles * (TILE + 1));
#pragma omp parallel reduction(max : best)
    for (int wave = 0; wave < 2 * tiles - 1; wave++) {
#pragma omp for schedule(static)
        for (int row = larger(0, wave - tiles + 1); row <= (wave < tiles ? wave : tiles - 1); row++)
            best = larger(best, tile(a + row * TILE, b + (wave - row) * TILE, bottoms + (wave - row) * (TILE + 1),
                                     rights + row * (TILE + 1)));
    }
    *want = best;
}

static void plica(void) {
    plica_array args[] = {PLICA_ARRAY(a, n), PLICA_ARRAY(b, n)}, results[] = {PLICA_SCALAR(got)};
    CALL(args, results);
}

// Only three diagonals are ever held, so the larger size is longer but does not leave the caches.
static void pose(bool large) {
    n = large ? 32768 : 2048;
    a = NEW(unsigned char, n);
    b = NEW(unsigned char, n);
    bottoms = NEW(int, 2 * n);
    rights = NEW(int, 2 * n);
    for (long i = 0; i < n; i++) {
        a[i] = 4 * random_unit();
        b[i] = 4 * random_unit();
    }
}

static void check(void) {
    EXPECT(want, got, 1, 0);
}

const App align_app = {"align", pose, openmp, plica, check};
