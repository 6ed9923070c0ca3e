// Makes and keeps the lists of ghosts. Each rank tells the holders which rows it wants, once for as long as a list
// lasts.
#include "bindings/mpi/ghosts.h"

#include "lib/base/numbers.h"

#include <stdlib.h>
#include <sys/resource.h>

enum { NEWS_GREW = 1, NEWS_FULL = 2 };

// A window may have this many times the memory that the block and its ghosts need.
enum { PAGE_ROWS = 512, MOST_WASTE = 4 };
static const int64_t MOST_WINDOW_ROWS = INT64_C(1) << 36;

// ---- Sites ----

static Site *site_of(const Post *post, const plica_array *number) {
    return integer_of(number) < post->site_count ? ((Site **)post->sites.data)[integer_of(number)] : NULL;
}

static void free_site(Site *site) {
    close_windows(site);
    for (int at = 0; at < site->loan_count; at++)
        free(((Loan *)site->loans.data)[at].ghosts.data);
    for (List *list = site->lists; list && list < site->lists + site->list_count; list++) {
        row_set_free(&list->set);
        free_parcel(&list->tables);
        free(list->wanted.runs.data);
        free(list->served.runs.data);
        free(list->wanted.by_rank);
    }
    free(site->loans.data);
    free(site->lists);
    free(site->cuts);
    free(site);
}

void free_sites(Post *post) {
    for (int at = 0; at < post->site_count; at++)
        if (((Site **)post->sites.data)[at])
            free_site(((Site **)post->sites.data)[at]);
    free(post->sites.data);
}

// A window counts in full against either limit.
static bool has_addresses_to_spare(void) {
    struct rlimit space, data;
    return !getrlimit(RLIMIT_AS, &space) && !getrlimit(RLIMIT_DATA, &data) && space.rlim_cur == RLIM_INFINITY &&
           data.rlim_cur == RLIM_INFINITY;
}

static bool fill_site(Site *site, int ranks) {
    site->may_have_windows = has_addresses_to_spare();
    site->lists = calloc((size_t)site->list_count, sizeof(List));
    site->cuts = calloc((size_t)(1 + site->list_count) * (size_t)(ranks + 1), sizeof(int64_t));
    for (int at = 0; site->lists && site->cuts && at < site->list_count; at++) {
        List *list = &site->lists[at];
        list->site = site;
        list->cuts = site->cuts + (int64_t)(1 + at) * (ranks + 1);
        if (!(list->wanted.by_rank = calloc(2 * (size_t)ranks, sizeof(Dealings))))
            return false;
        list->served.by_rank = list->wanted.by_rank + ranks;
    }
    return site->lists && site->cuts;
}

static Site *add_site(Post *post, int64_t number, int list_count) {
    if (!room_reserve(&post->sites, sizeof(Site *) * (size_t)(number + 1)))
        return NULL;
    while (post->site_count <= number)
        ((Site **)post->sites.data)[post->site_count++] = NULL;
    Site *site = calloc(1, sizeof *site);
    if (!site)
        return NULL;
    site->list_count = list_count;
    if (fill_site(site, post->link.ranks))
        return ((Site **)post->sites.data)[number] = site;
    free_site(site);
    return NULL;
}

plica_status forget_ghosts(void *state, const plica_array *args, int arg_count, plica_array *results,
                           int result_count) {
    (void)results, (void)result_count;
    const Post *post = state;
    Site *site = site_of(post, &args[0]);
    int64_t latest_change = post->upheaval;
    for (int at = 2; at < arg_count; at++)
        latest_change = larger(latest_change, post->changes[integer_of(&args[at])]);
    if (site && (!truth_of(&args[1]) || site->listed_in < latest_change))
        site->listed_in = 0;
    return PLICA_OK;
}

plica_status recall_ghosts(void *state, const plica_array *args, int arg_count, plica_array *results,
                           int result_count) {
    (void)result_count;
    Post *post = state;
    Site *site = site_of(post, &args[0]);
    if (!site && !(site = add_site(post, integer_of(&args[0]), arg_count - 2)))
        return link_agree(&post->link, out_of_room());
    int64_t entries = post->link.ranks + 1, *cuts = site->cuts;
    for (int at = 1; at < arg_count; at++, cuts += entries) {
        if (memcmp(cuts, args[at].data, (size_t)bytes_from(&args[at], 0)) != 0)
            site->listed_in = 0;
        copy_bytes(cuts, args[at].data, bytes_from(&args[at], 0));
    }
    *(bool *)results[0].data = site->listed_in;
    *(uint64_t *)results[1].data = (uintptr_t)want_row;
    for (int at = 0; at < site->list_count; at++) {
        List *list = &site->lists[at];
        *(int64_t *)results[2 + at].data = (intptr_t)list;
        if (site->listed_in)
            continue;
        memset(list->wanted.by_rank, 0, 2 * (size_t)post->link.ranks * sizeof(Dealings));
        list->wanted.run_count = list->wanted.rows = list->served.rows = 0;
        list->is_lent = false;
        if (!row_set_clear(&list->set))
            return link_agree(&post->link, out_of_room());
    }
    return PLICA_OK;
}

// ---- From a set of rows to runs ----

typedef struct Lister {
    List *list;
    int holder; // of the latest run
    int64_t runs, latest_page;
} Lister;

// Lists the rows from `first` on, up to `end` or the end of their block. Returns where it stopped.
static int64_t add_run(Lister *l, int64_t first, int64_t end) {
    List *list = l->list;
    Run *runs = list->wanted.runs.data;
    while (first >= list->cuts[l->holder + 1])
        l->holder++;
    Dealings *dealings = &list->wanted.by_rank[l->holder];
    if (!dealings->runs || runs[l->runs - 1].first + runs[l->runs - 1].count != first) {
        runs[l->runs++] = (Run){first, 0};
        dealings->runs++;
    }
    end = smaller(end, list->cuts[l->holder + 1]);
    runs[l->runs - 1].count += end - first;
    dealings->rows += end - first;
    return end;
}

static void add_chunk(Lister *l, const Chunk *chunk) {
    int64_t origin = first_row_of(chunk);
    for (uint64_t left = chunk->held; left;) {
        int first = __builtin_ctzll(left);
        uint64_t carried = left + (UINT64_C(1) << first);
        int64_t end = origin + (carried ? __builtin_ctzll(carried) : CHUNK_ROWS);
        for (int64_t row = origin + first; row < end;)
            row = add_run(l, row, end);
        left &= carried;
    }
    l->list->pages += origin / PAGE_ROWS != l->latest_page;
    l->latest_page = origin / PAGE_ROWS;
    l->list->hash = mix(mix(l->list->hash, (uint64_t)origin), chunk->held);
}

static bool list_wanted(List *list, int ranks, bool lost_notes) {
    int64_t news = list->set.is_full || lost_notes ? NEWS_FULL : 0, before = list->set.rows;
    if (!row_set_settle(&list->set) || !room_reserve(&list->wanted.runs, sizeof(Run) * (size_t)list->set.rows))
        return false;
    news |= list->set.rows > before ? NEWS_GREW : 0;
    for (int rank = 0; rank < ranks; rank++)
        list->wanted.by_rank[rank] = (Dealings){.news = news};
    uint64_t earlier = list->hash;
    list->wanted.rows = list->set.rows;
    list->pages = 0;
    list->hash = 0;
    Lister lister = {list, .latest_page = -1};
    for (int64_t at = 0; at < list->set.chunks; at++)
        add_chunk(&lister, list->set.order[at]);
    list->wanted.run_count = lister.runs;
    list->is_lent = false;
    list->site->drift += list->hash == earlier ? 0 : list->pages;
    return true;
}

// ---- Telling the holders ----

static plica_status trade_lists(Link *link, List *list, int64_t *news) {
    bool lost_notes = read_notes(link, list);
    plica_status status = link_wait(link);
    status = status ? status : link_agree(link, list_wanted(list, link->ranks, lost_notes) ? PLICA_OK : out_of_room());
    if (status)
        return status;
    link_trade(link, list->wanted.by_rank, list->served.by_rank, sizeof(Dealings) / sizeof(int64_t));
    int64_t runs = list->served.rows = 0;
    for (int rank = 0; rank < link->ranks; rank++) {
        runs += list->served.by_rank[rank].runs;
        list->served.rows += list->served.by_rank[rank].rows;
        *news |= list->served.by_rank[rank].news;
    }
    if (!room_reserve(&list->served.runs, sizeof(Run) * (size_t)runs))
        return link_agree(link, out_of_room());
    Run *wanted = list->wanted.runs.data, *served = list->served.runs.data;
    for (int rank = 0; rank < link->ranks; rank++) {
        link_receive(link, rank, on_host(served), list->served.by_rank[rank].runs * (int64_t)sizeof(Run));
        link_send(link, rank, on_host(wanted), list->wanted.by_rank[rank].runs * (int64_t)sizeof(Run));
        served += list->served.by_rank[rank].runs;
        wanted += list->wanted.by_rank[rank].runs;
    }
    return link_wait(link);
}

plica_status settle_ghosts(void *state, const plica_array *args, int arg_count, plica_array *results,
                           int result_count) {
    (void)arg_count, (void)result_count;
    Post *post = state;
    Site *site = site_of(post, &args[0]);
    int64_t news = 0;
    plica_status status = PLICA_OK;
    for (int at = 0; at < site->list_count && !status; at++)
        status = trade_lists(&post->link, &site->lists[at], &news);
    bool goes_on = *(bool *)results->data = news & NEWS_FULL || (news && truth_of(&args[1]));
    site->listed_in = goes_on ? 0 : post->call;
    return status;
}

// ---- Windows or not ----

plica_status count_ghosts(void *state, const plica_array *args, int arg_count, plica_array *results, int result_count) {
    (void)arg_count, (void)result_count;
    const Post *post = state;
    Site *site = site_of(post, &args[0]);
    bool suits_windows = site->may_have_windows;
    int64_t allowed = 0;
    for (int at = 0; at < site->list_count; at++) {
        const List *list = &site->lists[at];
        int64_t rows = list->cuts[post->link.rank + 1] - list->cuts[post->link.rank] + list->wanted.rows;
        bool is_close = list->pages * PAGE_ROWS <= MOST_WASTE * rows && list->cuts[post->link.ranks] < MOST_WINDOW_ROWS;
        suits_windows &= is_close;
        allowed += MOST_WASTE * rows;
        *(int64_t *)results[1 + 3 * at].data = list->wanted.rows;
        *(int64_t *)results[2 + 3 * at].data = list->served.rows;
        *(int64_t *)results[3 + 3 * at].data = list->wanted.run_count;
    }
    if (site->drift * PAGE_ROWS > allowed)
        close_windows(site);
    *(bool *)results[0].data = suits_windows;
    return PLICA_OK;
}
