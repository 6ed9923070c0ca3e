#include "runtime/sort/stretch.h"

#include "lib/base/numbers.h"
#include "lib/scalar/scalar.h"

#include <string.h>

static const SortRoutines *key_routines(const Stretch *stretch) {
    const InstructionSet *instructions = &stretch->sorter->instructions;
    return type_size(stretch->keys.type) == 8 ? instructions->wide : instructions->narrow;
}

static Keys keys_of_field(const Sorting *sorting, int64_t row, int field) {
    SortField column = sorting->fields[field];
    const char *data = (const char *)column.data + row * sorting->length * type_size(column.type);
    return (Keys){data, column.type, .count = sorting->length};
}

static Keys keys_within(const Stretch *stretch, int64_t first, int64_t count) {
    return (Keys){stretch->keys.data, stretch->keys.type, stretch->keys.order, first, count};
}

const char *stretch_input_at(const Stretch *stretch, int64_t index) {
    Keys keys = stretch->keys;
    return keys.order ? (const char *)(keys.order + index) : (const char *)keys.data + index * type_size(keys.type);
}

char *stretch_output_at(const Stretch *stretch, int64_t index) {
    return stretch->output + index * stretch->sorter->output_size;
}

Stretch stretch_of_row(const Sorter *sorter, int64_t row, void *all_output) {
    char *output = (char *)all_output + row * sorter->sorting->length * sorter->output_size;
    return (Stretch){sorter, row, 0, keys_of_field(sorter->sorting, row, 0), output};
}

Stretch stretch_within(const Stretch *stretch, int64_t first, int64_t count, bool tie) {
    const Sorter *sorter = stretch->sorter;
    int field = stretch->field + (tie && !stretch->packing.dropped_bits);
    Stretch part = {sorter, stretch->row, field, keys_of_field(sorter->sorting, stretch->row, field),
                    stretch_output_at(stretch, first)};
    part.keys.count = count;
    if (sorter->wants_positions)
        part.keys.order = (const int64_t *)part.output;
    else
        part.keys.data = part.output;
    return part;
}

bool stretch_has_more_key(const Stretch *stretch) {
    return stretch->packing.dropped_bits || stretch->field + 1 < stretch->sorter->sorting->field_count;
}

KeySpan stretch_type_span(const Stretch *stretch) {
    return (KeySpan){0, UINT64_MAX >> (64 - 8 * type_size(stretch->keys.type))};
}

KeySpan stretch_span(const Stretch *stretch, int64_t first, int64_t count) {
    Keys keys = keys_within(stretch, first, count);
    return key_routines(stretch)->span(&keys);
}

static int excess_bits(const Stretch *stretch, KeySpan span) {
    return (int)larger(bit_width(span.most - span.least) + stretch->sorter->format.position_bits - 64, 0);
}

KeySpan stretch_plan(Stretch *stretch, KeySpan span) {
    if (!stretch->sorter->wants_positions)
        return span;
    Packing packing = {span.least, excess_bits(stretch, span), stretch->sorter->format.position_bits};
    stretch->packing = packing;
    return (KeySpan){0, (span.most - span.least) >> packing.dropped_bits << packing.position_bits};
}

bool stretch_read(const Stretch *stretch, int64_t first, int64_t count, void *words) {
    Keys keys = keys_within(stretch, first, count);
    if (!stretch->sorter->wants_positions)
        return key_routines(stretch)->encode(&keys, words);
    key_routines(stretch)->pack(&keys, stretch->packing, words);
    return false;
}

// A constant size makes each copy one instruction.
static void copy_element(char *to, const char *from, int size) {
    if (size == 8)
        memcpy(to, from, 8);
    else if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, size);
}

enum { SAMPLE_BATCH = 256 };

// The elements are fetched together, so that their misses of the cache overlap.
static void sample_batch(const Stretch *stretch, int64_t samples, int64_t first, int64_t count, char *words) {
    int64_t fetched[SAMPLE_BATCH];
    Stretch batch = *stretch;
    Keys keys = stretch->keys;
    int size = type_size(keys.type);
    for (int64_t i = 0; i < count; i++) {
        int64_t place = sampled_place(keys.count, samples, first + i);
        if (stretch->sorter->wants_positions)
            fetched[i] = keys.order ? keys.order[place] : place;
        else
            copy_element((char *)fetched + i * size, (const char *)keys.data + place * size, size);
    }
    if (stretch->sorter->wants_positions)
        batch.keys.order = fetched;
    else
        batch.keys.data = fetched;
    stretch_read(&batch, 0, count, words);
}

void stretch_sample(const Stretch *stretch, int64_t samples, char *words) {
    for (int64_t done = 0; done < samples; done += SAMPLE_BATCH)
        sample_batch(stretch, samples, done, smaller(samples - done, SAMPLE_BATCH),
                     words + done * stretch->sorter->format.routines->word_size);
}

void stretch_narrow(const Stretch *stretch, int64_t first, int64_t count, uint64_t base, uint8_t *bytes) {
    Keys keys = keys_within(stretch, first, count);
    key_routines(stretch)->narrow(&keys, base, bytes);
}

static bool is_own_word(const Stretch *stretch) {
    return !stretch->sorter->wants_positions && (stretch->keys.type == PLICA_U32 || stretch->keys.type == PLICA_U64);
}

const char *stretch_words(const Stretch *stretch, int64_t first, int64_t count, char *room, bool *lost_bits) {
    if (is_own_word(stretch))
        return stretch_input_at(stretch, first);
    *lost_bits |= stretch_read(stretch, first, count, room);
    return room;
}

Buffers stretch_aim(const Stretch *stretch, int64_t first, Buffers buffers) {
    char *output = stretch_output_at(stretch, first);
    return (Buffers){buffers.words, buffers.spare, is_own_word(stretch) ? output : buffers.sorted, output};
}

void stretch_plan_alone(Stretch *stretch) {
    KeySpan any_key = stretch_type_span(stretch);
    stretch_plan(stretch, excess_bits(stretch, any_key) ? stretch_span(stretch, 0, stretch->keys.count) : any_key);
}

void stretch_write(const Stretch *stretch, int64_t first, int64_t count, const void *words) {
    WordFormat format = stretch->sorter->format;
    if (stretch->sorter->wants_positions)
        format.routines->unpack(format.position_bits, words, count, (int64_t *)stretch_output_at(stretch, first));
    else
        format.routines->decode(stretch->keys.type, words, count, stretch_output_at(stretch, first));
}

void stretch_fill(const Stretch *stretch, int64_t first, int64_t count, uint64_t key) {
    enum { LONGEST_COPY = 4096 }; // stays in cache
    int64_t size = stretch->sorter->output_size;
    uint32_t narrow_key = (uint32_t)key;
    if (count > 0)
        stretch_write(stretch, first, 1, size == 8 ? (void *)&key : &narrow_key);
    char *values = stretch_output_at(stretch, first);
    for (int64_t done = 1, copied; done < count; done += copied) {
        copied = smaller(smaller(done, count - done), LONGEST_COPY);
        memcpy(values + done * size, values, copied * size);
    }
}

static bool words_tie(WordFormat format, uint64_t one, uint64_t other) {
    return (one ^ other) >> format.position_bits == 0;
}

// Most ties are of equal keys, whose positions are in order already.
static bool is_settled(const Stretch *stretch, int64_t first, int64_t count) {
    if (stretch->field + 1 < stretch->sorter->sorting->field_count)
        return false;
    Keys keys = {stretch->keys.data, stretch->keys.type, (const int64_t *)stretch->output, first, count};
    KeySpan span = key_routines(stretch)->span(&keys);
    return span.least == span.most;
}

static void settle_ties(const Stretch *stretch, int64_t first, int64_t count, Buffers buffers) {
    enum { AHEAD = 32 };
    WordFormat format = stretch->sorter->format;
    const uint64_t *words = (const uint64_t *)buffers.sorted;
    const int64_t *positions = (const int64_t *)stretch_output_at(stretch, first);
    int64_t size = type_size(stretch->keys.type);
    for (int64_t start = 0, end = 1, fetched = 0; start < count; start = end++) {
        while (end < count && words_tie(format, words[end], words[start]))
            end++;
        if (end - start == 1)
            continue;
        // Where there is one tie there are often more, and their keys lie anywhere.
        for (fetched = larger(fetched, end); fetched < smaller(end + AHEAD, count); fetched++)
            __builtin_prefetch((const char *)stretch->keys.data + positions[fetched] * size);
        if (!is_settled(stretch, first + start, end - start))
            stretch_sort(stretch_within(stretch, first + start, end - start, true),
                         buffers_from(format, buffers, start));
    }
}

void stretch_finish(const Stretch *stretch, int64_t first, int64_t count, Buffers buffers) {
    if (buffers.sorted != stretch_output_at(stretch, first))
        stretch_write(stretch, first, count, buffers.sorted);
    if (stretch_has_more_key(stretch))
        settle_ties(stretch, first, count, buffers);
}

bool stretch_sort(Stretch stretch, Buffers buffers) {
    stretch_plan_alone(&stretch);
    bool lost_bits = stretch_read(&stretch, 0, stretch.keys.count, buffers.words);
    sort_words(stretch.sorter->format, buffers, stretch.keys.count);
    stretch_finish(&stretch, 0, stretch.keys.count, buffers);
    return lost_bits;
}
