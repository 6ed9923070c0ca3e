#include "runtime/memory/pool.h"
#include "runtime/memory/retention.h"
#include "tests/support/harness.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MEBIBYTE = 1 << 20 };

START_TEST(blocks_are_aligned_and_large_enough) {
    Pool *pool = pool_create(0);
    for (size_t bytes = 0; bytes < 9 * MEBIBYTE; bytes += 1 + bytes / 19) {
        char *block = pool_allocate(pool, bytes);
        REQUIRE(block && (uintptr_t)block % MEMORY_ALIGNMENT == 0, "%zu bytes at %p", bytes, (void *)block);
        size_t capacity = pool_capacity(block);
        REQUIRE(capacity >= bytes && capacity <= bytes + bytes / 8 + MEMORY_ALIGNMENT, "%zu for %zu", capacity, bytes);
        block[0] = block[capacity - 1] = 1;
        pool_free(block);
    }
    pool_free(NULL);
    pool_destroy(pool);
}
END_TEST

START_TEST(freed_blocks_are_reused_until_trimmed) {
    Pool *pool = pool_create(0);
    char *block = pool_allocate(pool, _i);
    size_t capacity = pool_capacity(block);
    block[0] = 42;
    pool_free(block);
    ck_assert_uint_eq(pool_cached(pool), capacity);
    ck_assert_ptr_eq(pool_allocate(pool, _i - 1), block);
    ck_assert_int_eq(block[0], 42);
    ck_assert_uint_eq(pool_cached(pool), 0);
    pool_free(block);
    pool_trim(pool);
    ck_assert_uint_eq(pool_cached(pool), 0);
    pool_destroy(pool);
}
END_TEST

START_TEST(the_limit_is_exact) {
    enum { LIMIT = 1000003 };
    Pool *pool = pool_create(LIMIT);
    ck_assert_uint_eq(pool_limit(pool), LIMIT);
    ck_assert_ptr_null(pool_allocate(pool, LIMIT + 1));
    void *all = pool_allocate(pool, LIMIT);
    ck_assert_ptr_nonnull(all);
    ck_assert_ptr_null(pool_allocate(pool, 1));
    pool_free(all);
    pool_destroy(pool);
}
END_TEST

START_TEST(the_cache_is_given_back_before_a_refusal) {
    Pool *pool = pool_create(4 * MEBIBYTE);
    pool_free(pool_allocate(pool, 3 * MEBIBYTE));
    ck_assert_uint_eq(pool_cached(pool), 3 * MEBIBYTE);
    void *block = pool_allocate(pool, 2 * MEBIBYTE);
    ck_assert_ptr_nonnull(block);
    ck_assert_uint_eq(pool_cached(pool), 0);
    pool_free(block);
    pool_destroy(pool);
}
END_TEST

START_TEST(the_default_limit_is_the_machines) {
    Pool *pool = pool_create(0);
    ck_assert_uint_gt(pool_limit(pool), 0);
    ck_assert_uint_le(pool_limit(pool), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    ck_assert_ptr_null(pool_allocate(pool, pool_limit(pool) + 1));
    pool_destroy(pool);
}
END_TEST

START_TEST(impossible_sizes_are_refused) {
    Pool *pool = pool_create(UINT64_MAX);
    ck_assert_ptr_null(pool_allocate(pool, SIZE_MAX));
    ck_assert_ptr_null(pool_allocate(pool, (size_t)1 << 48));
    pool_destroy(pool);
}
END_TEST

// The blocks are never touched, so this takes addresses and not memory.
START_TEST(the_cache_is_bounded) {
    Pool *pool = pool_create(0);
    for (size_t bytes = 32 * MEBIBYTE; bytes < 400 * MEBIBYTE; bytes += bytes / 8) {
        for (int round = 0; round < 2; round++)
            pool_free(pool_allocate(pool, bytes));
        ck_assert_uint_le(pool_cached(pool), UINT64_C(2) << 30);
        ck_assert_uint_le(pool_cached(pool), pool_limit(pool) / 4);
        if (bytes < pool_limit(pool) / 8)
            ck_assert_uint_ge(pool_cached(pool), bytes);
    }
    pool_destroy(pool);
}
END_TEST

// Says whether the block was one that had been kept.
static bool use_briefly(Pool *pool, size_t bytes) {
    char *block = pool_allocate(pool, bytes);
    bool was_kept = block[0];
    block[0] = 1;
    pool_free(block);
    return was_kept;
}

START_TEST(changing_sizes_do_not_pile_up) {
    enum { LARGEST = 50 * MEBIBYTE, STEPS = 50 };
    Pool *pools[] = {pool_create(0), pool_create(0), pool_create(0)};
    for (int step = 0; step < 3 * STEPS; step++) {
        use_briefly(pools[step % 3], (size_t)(step % STEPS + 1) * (LARGEST / STEPS));
        ck_assert_uint_le(pool_cached(pools[0]) + pool_cached(pools[1]) + pool_cached(pools[2]), 5 * (size_t)LARGEST);
    }
    for (int at = 0; at < COUNT_OF(pools); at++)
        pool_destroy(pools[at]);
}
END_TEST

START_TEST(changing_sizes_reuse_blocks) {
    Pool *pool = pool_create(0);
    int fresh = 0;
    for (size_t step = 0; step < 300; step++)
        fresh += !use_briefly(pool, (step * 37 % 50 + 1) * MEBIBYTE);
    ck_assert_int_le(fresh, 30);
    pool_destroy(pool);
}
END_TEST

// As one large block, or as many that are freed together.
START_TEST(much_is_kept_only_once_it_recurs) {
    enum { TOTAL = 384 * MEBIBYTE };
    Pool *pool = pool_create(0);
    void *blocks[12];
    int count = _i ? COUNT_OF(blocks) : 1;
    for (int round = 0; round < 2; round++) {
        for (int at = 0; at < count; at++)
            blocks[at] = pool_allocate(pool, TOTAL / count);
        for (int at = 0; at < count; at++)
            pool_free(blocks[at]);
        ck_assert(round ? pool_cached(pool) == TOTAL : pool_cached(pool) <= 256 * (size_t)MEBIBYTE);
    }
    pool_destroy(pool);
}
END_TEST

START_TEST(ranks_share_what_a_node_may_keep) {
    int64_t machine = INT64_C(64) << 30;
    setenv("SLURM_STEP_TASKS_PER_NODE", "32(x2),31", true);
    ck_assert_int_eq(retention_ceiling(machine), machine / 4 / 32);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "4096", true);
    ck_assert_int_eq(retention_ceiling(machine), machine / 4 / 4096);
    Pool *pool = pool_create(0);
    for (int round = 0; round < 3; round++)
        use_briefly(pool, pool_limit(pool) / 4096);
    ck_assert_uint_eq(pool_cached(pool), 0);
    pool_destroy(pool);
}
END_TEST

START_TEST(large_blocks_start_at_different_places_in_a_page) {
    Pool *pool = pool_create(0);
    void *blocks[8];
    for (int i = 0; i < 8; i++) {
        blocks[i] = pool_allocate(pool, 4 * MEBIBYTE);
        for (int j = 0; j < i; j++)
            ck_assert_uint_ne((uintptr_t)blocks[i] % 4096, (uintptr_t)blocks[j] % 4096);
    }
    for (int i = 0; i < 8; i++)
        pool_free(blocks[i]);
    pool_destroy(pool);
}
END_TEST

// AddressSanitizer sees a pool that ends too early or never.
START_TEST(blocks_outlive_their_pool) {
    Pool *pool = pool_create(0);
    char *small = strcpy(pool_allocate(pool, 100), "small"), *large = strcpy(pool_allocate(pool, MEBIBYTE), "large");
    pool_free(pool_allocate(pool, 100));
    pool_destroy(pool);
    ck_assert_str_eq(small, "small");
    pool_free(small);
    ck_assert_str_eq(large, "large");
    pool_free(large);
}
END_TEST

// Signs each block that it holds, and finds the signature whole when it lets go.
static void *churn(void *pool) {
    enum { HELD = 24 };
    void **held[HELD] = {0};
    for (int round = 0; round < 50000; round++) {
        void ***place = &held[round % HELD];
        REQUIRE(!*place || **place == place, "two threads held one block");
        pool_free(*place);
        *place = pool_allocate(pool, 64 << round % 5);
        **place = place;
        if (round % 1000 == 0)
            pool_trim(pool);
    }
    for (int i = 0; i < HELD; i++)
        pool_free(held[i]);
    return NULL;
}

START_TEST(threads_share_a_pool) {
    Pool *pool = pool_create(MEBIBYTE);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, churn, pool), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    void *everything = pool_allocate(pool, MEBIBYTE);
    ck_assert_ptr_nonnull(everything);
    pool_free(everything);
    pool_destroy(pool);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("memory");
    ADD_TEST(suite, blocks_are_aligned_and_large_enough);
    add_named_test(suite, "small blocks are reused", freed_blocks_are_reused_until_trimmed, 1000);
    add_named_test(suite, "large blocks are reused", freed_blocks_are_reused_until_trimmed, 100 * MEBIBYTE);
    ADD_TEST(suite, the_limit_is_exact);
    ADD_TEST(suite, the_cache_is_given_back_before_a_refusal);
    ADD_TEST(suite, the_default_limit_is_the_machines);
    ADD_TEST(suite, impossible_sizes_are_refused);
    ADD_TEST(suite, the_cache_is_bounded);
    ADD_TEST(suite, changing_sizes_do_not_pile_up);
    ADD_TEST(suite, changing_sizes_reuse_blocks);
    ADD_TEST_FOR_EACH(suite, much_is_kept_only_once_it_recurs, 2);
    ADD_TEST(suite, ranks_share_what_a_node_may_keep);
    ADD_TEST(suite, large_blocks_start_at_different_places_in_a_page);
    ADD_TEST(suite, blocks_outlive_their_pool);
    ADD_TEST(suite, threads_share_a_pool);
    return run_named_tests(suite);
}
