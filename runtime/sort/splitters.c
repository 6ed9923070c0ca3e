#include "runtime/sort/splitters.h"

static uint64_t key_at(WordFormat format, Sample sample, int64_t index) {
    return word_at(format, sample.words, index) >> format.position_bits;
}

bool is_crowded(WordFormat format, Digit digit, Sample sample) {
    int64_t pairs = 0, together = 0;
    for (int64_t i = 1; i < sample.count; i++) {
        uint64_t one = word_at(format, sample.words, i - 1), other = word_at(format, sample.words, i);
        together = digit_bucket(digit, one) == digit_bucket(digit, other) ? together + 1 : 0;
        pairs += together;
    }
    return pairs > 2 * sample.count * sample.count / digit.buckets; // four times as many as by chance
}

// ---- Segments ----

typedef struct Segmenter {
    WordFormat format;
    Splitters *splitters;
    int segments, buckets; // so far
} Segmenter;

// The search tree is stored level by level, each level from the index that is its length.
static int place_in_tree(int segment) {
    int height = __builtin_ctz((unsigned)segment);
    return (SEGMENTS + segment) >> (height + 1);
}

// A segment for the keys from `least` on, of which those up to `most` are spread over about `wanted` buckets. Unless
// it has just one bucket, the next segment must start right after `most`.
static void add_segment(Segmenter *s, uint64_t least, uint64_t most, int64_t wanted) {
    int shift = bit_width((most - least) >> MAX_DIGIT_BITS), position_bits = s->format.position_bits;
    int64_t values = (int64_t)((most - least) >> shift) + 1;
    uint32_t scale = wanted > 1 ? (uint32_t)((smaller(wanted, values) << RULE_SCALE_BITS) / values) : 0;
    if (s->segments)
        set_word(s->format, s->splitters->tree, place_in_tree(s->segments), (least << position_bits) - 1);
    scale = least == most ? 1 << RULE_SCALE_BITS : scale;
    s->splitters->rules[s->segments++] = make_rule((SegmentRule){s->buckets, shift + position_bits, scale});
    s->buckets += (int)((values - 1) * scale >> RULE_SCALE_BITS) + 1;
}

// Where the segment that starts at `first` in the sample ends, if it is to have about `length` words. It takes all of a
// key or none, and a key that is as frequent as that has no company.
static int64_t segment_end(WordFormat format, Sample sample, int64_t first, int64_t length) {
    int64_t end = smaller(first + length, sample.count);
    uint64_t last = key_at(format, sample, end - 1);
    int64_t begin = end - 1;
    while (begin > first && key_at(format, sample, begin - 1) == last)
        begin--;
    while (end < sample.count && key_at(format, sample, end) == last)
        end++;
    return begin > first && end - begin >= length ? begin : end;
}

int choose_splitters(WordFormat format, Sample sample, int wanted, Splitters *splitters) {
    Segmenter s = {format, splitters};
    uint64_t least = key_at(format, sample, 0), greatest = greatest_word(format) >> format.position_bits;
    int64_t shared = smaller(wanted, MAX_BUCKETS - SEGMENTS); // each segment may have one more than its share
    for (int segment = 1; segment < SEGMENTS; segment++)
        set_word(format, splitters->tree, segment, greatest_word(format));
    if (least > 0)
        add_segment(&s, 0, least - 1, 1);
    for (int64_t first = 0, end; first < sample.count; first = end) {
        int left = SEGMENTS - 1 - s.segments; // a turn may take two, and the last turn must have them
        end = left > 3 ? segment_end(format, sample, first, divide_up(sample.count - first, left - 1)) : sample.count;
        uint64_t most = key_at(format, sample, end - 1);
        if (key_at(format, sample, first) == most && least < most) {
            add_segment(&s, least, most - 1, 1);
            least = most;
        }
        add_segment(&s, least, most, shared * (end - first) / sample.count);
        least = most + 1;
    }
    if (key_at(format, sample, sample.count - 1) < greatest)
        add_segment(&s, least, greatest, 1);
    splitters->count = s.segments;
    return s.buckets;
}

bool has_one_key(WordFormat format, const Splitters *splitters, int bucket) {
    int segment = splitters->count - 1;
    while (read_rule(splitters->rules[segment]).first > bucket)
        segment--;
    SegmentRule rule = read_rule(splitters->rules[segment]);
    return rule.shift == format.position_bits && rule.scale == 1 << RULE_SCALE_BITS;
}
