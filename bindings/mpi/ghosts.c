// Moves the rows of a list of ghosts: from their holders for a read, and back to them for a permute.
#include "bindings/mpi/ghosts.h"

#include <sys/mman.h>

// ---- The memory that is lent ----

static Loan *loan_for(Site *site, int64_t number) {
    if (!room_reserve(&site->loans, sizeof(Loan) * (size_t)(number + 1)))
        return NULL;
    while (site->loan_count <= number)
        ((Loan *)site->loans.data)[site->loan_count++] = (Loan){0};
    return (Loan *)site->loans.data + number;
}

static void close_window(Loan *loan) {
    if (loan->window)
        munmap(loan->window, loan->window_bytes);
    loan->window = NULL;
}

void close_windows(Site *site) {
    for (int at = 0; at < site->loan_count; at++)
        close_window((Loan *)site->loans.data + at);
    site->drift = 0;
}

// Only the pages that are written take memory, so they must be small ones.
static char *open_window(Loan *loan, size_t bytes) {
    if (loan->window && loan->window_bytes == bytes)
        return loan->window;
    close_window(loan);
    void *window = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (window == MAP_FAILED)
        return NULL;
    madvise(window, bytes, MADV_NOHUGEPAGE);
    loan->window_bytes = bytes;
    return loan->window = window;
}

// ---- To the ranks that read them ----

typedef struct Delivery {
    Post *post;
    const List *list;
    const plica_array *block;
    int64_t first_row, row_bytes;
    char *window; // NULL if the ghosts are to stay in order
    char *ghosts;
} Delivery;

// A single run needs no packing at either end.
static void send_served(const Delivery *d) {
    const Run *run = d->list->served.runs.data;
    const char *block = d->block->data;
    char *packed = d->post->outgoing.host.data;
    for (int rank = 0; rank < d->post->link.ranks; rank++) {
        Dealings dealings = d->list->served.by_rank[rank];
        const char *data = dealings.runs == 1 ? block + (run->first - d->first_row) * d->row_bytes : packed;
        for (const Run *end = run + dealings.runs; run < end; run++) {
            if (dealings.runs > 1)
                copy_run(packed, block + (run->first - d->first_row) * d->row_bytes, run->count * d->row_bytes);
            packed += run->count * d->row_bytes;
        }
        link_send(&d->post->link, rank, on_host(data), dealings.rows * d->row_bytes);
    }
}

static void receive_wanted(const Delivery *d) {
    const Run *run = d->list->wanted.runs.data;
    char *ghosts = d->ghosts;
    for (int rank = 0; rank < d->post->link.ranks; rank++) {
        Dealings dealings = d->list->wanted.by_rank[rank];
        char *data = d->window && dealings.runs == 1 ? d->window + run->first * d->row_bytes : ghosts;
        link_receive(&d->post->link, rank, on_host(data), dealings.rows * d->row_bytes);
        run += dealings.runs;
        ghosts += dealings.rows * d->row_bytes;
    }
}

static void spread_in_window(const Delivery *d) {
    const Run *run = d->list->wanted.runs.data;
    const char *ghosts = d->ghosts;
    for (int rank = 0; rank < d->post->link.ranks; rank++) {
        int64_t runs = d->list->wanted.by_rank[rank].runs;
        for (const Run *end = run + runs; run < end; ghosts += run++->count * d->row_bytes)
            if (runs > 1)
                copy_run(d->window + run->first * d->row_bytes, ghosts, run->count * d->row_bytes);
    }
}

static bool find_room(Delivery *d, int64_t number, bool as_window) {
    const List *list = d->list;
    Loan *loan = loan_for(list->site, number);
    if (!loan || !room_reserve(&d->post->outgoing.host, (size_t)(list->served.rows * d->row_bytes)))
        return false;
    Room *room = as_window ? &d->post->incoming.host : &loan->ghosts;
    if (!room_reserve(room, (size_t)(list->wanted.rows * d->row_bytes)))
        return false;
    d->ghosts = room->data;
    if (!as_window || !list->cuts[d->post->link.ranks] || !d->row_bytes)
        return true;
    return (d->window = open_window(loan, (size_t)(list->cuts[d->post->link.ranks] * d->row_bytes)));
}

plica_status fetch_ghosts(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)arg_count, (void)result_count;
    Post *post = state;
    const List *list = list_of(&args[0]);
    Delivery d = {post, list, &args[3], list->cuts[post->link.rank], bytes_from(&args[3], (int)integer_of(&args[4]))};
    if (!find_room(&d, integer_of(&args[1]), truth_of(&args[2])))
        return link_agree(&post->link, out_of_room());
    results->data = d.window ? d.window : d.ghosts;
    if (!d.row_bytes)
        return PLICA_OK;
    receive_wanted(&d);
    send_served(&d);
    if (d.window)
        copy_bytes(d.window + d.first_row * d.row_bytes, d.block->data, bytes_from(d.block, 0));
    plica_status status = link_wait(&post->link);
    if (!status && d.window)
        spread_in_window(&d);
    return status;
}

// ---- Rows that kernels have packed ----

plica_status trade_ghosts(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)arg_count;
    Link *link = &((Post *)state)->link;
    const List *list = list_of(&args[0]);
    bool returns = truth_of(&args[1]);
    const Ledger *going = returns ? &list->wanted : &list->served, *coming = returns ? &list->served : &list->wanted;
    for (int at = 0; at < result_count; at++) {
        int64_t row_bytes = bytes_from(&results[at], 1);
        Place from = place_of(&args[2 + at]), to = place_of(&results[at]);
        for (int rank = 0; rank < link->ranks; rank++) {
            link_receive(link, rank, to, coming->by_rank[rank].rows * row_bytes);
            link_send(link, rank, from, going->by_rank[rank].rows * row_bytes);
            to = further(to, coming->by_rank[rank].rows * row_bytes);
            from = further(from, going->by_rank[rank].rows * row_bytes);
        }
    }
    return link_wait(link);
}
