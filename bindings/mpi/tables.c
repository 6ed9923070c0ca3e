// Lends a list of ghosts to kernels as arrays of i64s, which lie end to end and are made only when the list changes.
#include "bindings/mpi/ghosts.h"

#include "lib/base/numbers.h"

enum { SERVED_ROWS, RUN_FIRSTS, RUN_ENDS, RUN_PLACES, NOTES, NOTES_SIZE };
enum { FIRST_NOTES = 1 << 14, GROWTH = 4 };

static int64_t notes_bytes(const List *list) {
    return list->notes_size ? (1 + list->notes_size) * (int64_t)sizeof(int64_t) : 0;
}

static void write_tables(const List *list, int64_t *next) {
    const int64_t *end = next + list->served.rows;
    for (const Run *run = list->served.runs.data; next < end; run++)
        for (int64_t row = run->first; row < run->first + run->count; row++)
            *next++ = row;
    const Run *runs = list->wanted.runs.data;
    int64_t count = list->wanted.run_count;
    for (int64_t at = 0, place = 0; at < count; place += runs[at++].count) {
        next[at] = runs[at].first;
        next[count + at] = runs[at].first + runs[at].count;
        next[2 * count + at] = place;
    }
    memset(next + 3 * count, 0, (size_t)notes_bytes(list));
}

plica_status lend_list(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)arg_count, (void)result_count;
    Link *link = &((Post *)state)->link;
    List *list = list_of(&args[0]);
    list->notes_size = truth_of(&args[1]) ? larger(list->notes_size, FIRST_NOTES) : 0;
    int64_t bytes = notes_bytes(list);
    for (int table = 0; table < NOTES; table++)
        bytes += bytes_from(&results[table], 0);
    Place written = reserve_parcel(link, &list->tables, bytes, false);
    Place lent = reserve_parcel(link, &list->tables, bytes, place_of(results).on_device);
    if (link->trouble)
        return link_wait(link);
    if (!list->is_lent)
        write_tables(list, (int64_t *)written.data);
    if (!list->is_lent && lent.data != written.data)
        copy_between(link, lent, written, bytes);
    list->is_lent = true;
    for (int table = 0; table < NOTES; lent = further(lent, bytes_from(&results[table++], 0)))
        results[table].data = lent.data;
    list->notes = lent;
    *(int64_t *)results[NOTES].data = (intptr_t)lent.data;
    *(int64_t *)results[NOTES_SIZE].data = list->notes_size;
    return link_wait(link);
}

// The tables on the host are about to be out of date, so the notes go over them.
bool read_notes(Link *link, List *list) {
    int64_t *notes = list->tables.host.data;
    if (!list->notes_size)
        return false;
    copy_between(link, on_host(notes), list->notes, notes_bytes(list));
    if (link->trouble)
        return false;
    for (int64_t at = 0; at <= list->notes_size; at++)
        if (notes[at])
            want_row((intptr_t)&list->set, notes[at] - 1);
    list->notes_size *= notes[0] ? GROWTH : 1;
    return notes[0];
}
