#include "runtime/sort/words.h"

#include "lib/base/numbers.h"

#include <string.h>

// Every pass settles at least this many bits, however skewed the keys, which bounds the recursion.
enum { MIN_BUCKETS = 32, SCALED_BITS = 16 };

// Buckets up to this many cost little, and suit skewed keys better; small ones are joined again for the network.
enum { CHEAP_BUCKETS = 64, FEWEST_WORDS = 12 };

Digit choose_digit(WordFormat format, KeySpan span, int64_t count, int64_t bucket_size) {
    uint64_t least = span.least >> format.position_bits, range = (span.most >> format.position_bits) - least;
    int64_t cheap = larger(MIN_BUCKETS, smaller(count / FEWEST_WORDS, CHEAP_BUCKETS));
    uint64_t wanted = smaller(larger(divide_up(count, bucket_size), cheap), MAX_BUCKETS);
    // One pass does it all if there are few enough different keys.
    bool is_last = range < (uint64_t)larger(smaller(MAX_BUCKETS, count), MIN_BUCKETS);
    int shift = bit_width(range >> SCALED_BITS);
    uint32_t top = (uint32_t)(range >> shift),
             scale = is_last ? 1 << SCALE_BITS : (uint32_t)(wanted << SCALE_BITS) / (top + 1);
    return (Digit){least << format.position_bits, shift + format.position_bits, (int)(top * scale >> SCALE_BITS) + 1,
                   scale};
}

static void deliver(WordFormat format, Buffers buffers, int64_t count) {
    if (buffers.sorted != buffers.words)
        memcpy(buffers.sorted, buffers.words, count * format.routines->word_size);
}

// Neighbouring buckets that are small together go through the network as one.
void sort_buckets(WordFormat format, Buffers buffers, const uint32_t *starts, int buckets) {
    for (int first = 0, end; first < buckets; first = end) {
        for (end = first + 1; end < buckets && starts[end + 1] - starts[first] <= (uint32_t)format.routines->best;)
            end++;
        sort_words(format, buffers_from(format, buffers, starts[first]), starts[end] - starts[first]);
    }
}

static void split_and_sort(WordFormat format, Buffers buffers, int64_t count, Digit digit) {
    uint32_t starts[MAX_BUCKETS + 1];
    format.routines->distribute(digit, buffers.words, count, buffers.spare, starts, buffers.upcoming);
    Buffers swapped = {buffers.spare, buffers.words, buffers.sorted, buffers.upcoming};
    if (is_last_digit(format, digit))
        deliver(format, swapped, count);
    else
        sort_buckets(format, swapped, starts, digit.buckets);
}

// A first few words spare most buckets the full test.
static bool is_in_order(WordFormat format, const char *words, int64_t count) {
    return format.routines->ascends(words, SMALLEST_LEAF) && format.routines->ascends(words, count);
}

void sort_many(WordFormat format, Buffers buffers, int64_t count) {
    if (is_in_order(format, buffers.words, count)) {
        deliver(format, buffers, count);
        return;
    }
    Keys words = {buffers.words, format.routines->word_size == 4 ? PLICA_U32 : PLICA_U64, .count = count};
    Digit digit = choose_digit(format, format.routines->span(&words), count, leaf_size(format));
    if (digit.buckets == 1)
        deliver(format, buffers, count);
    else
        split_and_sort(format, buffers, count, digit);
}
