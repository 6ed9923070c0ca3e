// A digit that follows a sample, for words that do not spread evenly over their range. The sample's quantiles cut the
// range into segments, and each segment is cut evenly. A key that is frequent gets a bucket to itself.
#ifndef PLICA_SORT_SPLITTERS_H
#define PLICA_SORT_SPLITTERS_H

#include "runtime/sort/words.h"

// Some of the words, in order.
typedef struct Sample {
    const char *words;
    int64_t count;
} Sample;

// Whether `digit` would put far more of the words together than its number of buckets suggests.
bool is_crowded(WordFormat format, Digit digit, Sample sample);

// Returns the number of buckets, which is about `wanted`, and at most MAX_BUCKETS.
int choose_splitters(WordFormat format, Sample sample, int wanted, Splitters *splitters);

// Whether all the words in that bucket tie.
bool has_one_key(WordFormat format, const Splitters *splitters, int bucket);

#endif
