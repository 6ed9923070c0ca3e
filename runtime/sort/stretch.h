// A stretch is a row, or a part of one that is still out of order. Here it is turned into words and back, and sorted
// on one thread.
//
// A position takes up part of its word, so the word may hold only the top of a key, and holds only one field. Words
// that tie then make a stretch of their own, which is sorted by what was left out.
#ifndef PLICA_SORT_STRETCH_H
#define PLICA_SORT_STRETCH_H

#include "runtime/sort/sort.h"
#include "runtime/sort/words.h"

// What holds for a whole call.
typedef struct Sorter {
    const Sorting *sorting;
    InstructionSet instructions;
    bool wants_positions;
    WordFormat format;
    int output_size; // of one element
    int threads;
} Sorter;

typedef struct Stretch {
    const Sorter *sorter;
    int64_t row;
    int field;
    Keys keys;
    char *output;
    Packing packing; // set by stretch_plan()
} Stretch;

Stretch stretch_of_row(const Sorter *sorter, int64_t row, void *all_output);

// Some of the elements that `stretch` has written, to be sorted again in place. If their words `tie`, that is by what
// the words left out.
Stretch stretch_within(const Stretch *stretch, int64_t first, int64_t count, bool tie);

// Where an element is read from and written to.
const char *stretch_input_at(const Stretch *stretch, int64_t index);
char *stretch_output_at(const Stretch *stretch, int64_t index);

// Whether elements whose words tie may still be out of order.
bool stretch_has_more_key(const Stretch *stretch);

// Bounds on every key that the stretch's type has.
KeySpan stretch_type_span(const Stretch *stretch);
KeySpan stretch_span(const Stretch *stretch, int64_t first, int64_t count);

// Chooses the packing for keys within `span`, and returns the span of the words.
KeySpan stretch_plan(Stretch *stretch, KeySpan span);

// Makes words of some of the elements. Says whether any was a float whose own bits the words lose.
bool stretch_read(const Stretch *stretch, int64_t first, int64_t count, void *words);

// One place in each of `samples` equal steps, so that neither a trend nor a period misleads.
static inline int64_t sampled_place(int64_t count, int64_t samples, int64_t number) {
    int64_t step = count / samples;
    return number * step + (int64_t)((mix(count, number) >> 32) * (uint64_t)smaller(step, INT32_MAX) >> 32);
}

// Makes words of the elements at that many sampled places.
void stretch_sample(const Stretch *stretch, int64_t samples, char *words);

// As stretch_read(), but returns where the words are: elements that are their own words stay in place.
const char *stretch_words(const Stretch *stretch, int64_t first, int64_t count, char *room, bool *lost_bits);

// Writes how far each key is above `base`, which must fit a byte. Only for a whole row.
void stretch_narrow(const Stretch *stretch, int64_t first, int64_t count, uint64_t base, uint8_t *bytes);

// Plans the stretch on this thread.
void stretch_plan_alone(Stretch *stretch);

// Aims the buffers at the output from `first` on. Elements that are their own words are then sorted straight into it.
Buffers stretch_aim(const Stretch *stretch, int64_t first, Buffers buffers);

// Turns words into output.
void stretch_write(const Stretch *stretch, int64_t first, int64_t count, const void *words);

// Writes `count` values that have this key.
void stretch_fill(const Stretch *stretch, int64_t first, int64_t count, uint64_t key);

// Writes words that are sorted, and settles their ties. Overwrites the buffers.
void stretch_finish(const Stretch *stretch, int64_t first, int64_t count, Buffers buffers);

// Sorts the whole stretch in buffers of its length, and returns what stretch_read() does.
bool stretch_sort(Stretch stretch, Buffers buffers);

#endif
