#include "bindings/mpi/link.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// MPI counts in ints, so a transfer goes in messages of at most this size.
enum { MESSAGE_BYTES = 8 << 20 };
enum { TAG_DATA, TAG_ALARM }; // an alarm adds its turn

// After this many tests of a request, the rank that it waits for may be waiting for this one's core.
enum { TESTS_BEFORE_YIELDING = 4096 };

bool room_reserve(Room *room, size_t bytes) {
    if (room->data && bytes <= room->capacity)
        return true;
    size_t capacity = bytes > 2 * room->capacity ? bytes + 1 : 2 * room->capacity + 1;
    void *data = realloc(room->data, capacity);
    if (data)
        *room = (Room){data, capacity};
    return data;
}

plica_status out_of_room(void) {
    return plica_set_error(PLICA_ERROR_MEMORY, "out of memory for messages between ranks");
}

plica_status check_mpi(int code, const char *function) {
    if (code == MPI_SUCCESS)
        return PLICA_OK;
    char cause[MPI_MAX_ERROR_STRING], message[MPI_MAX_ERROR_STRING + 64];
    if (MPI_Error_string(code, cause, &(int){0}) != MPI_SUCCESS)
        snprintf(cause, sizeof cause, "error %d", code);
    snprintf(message, sizeof message, "%s failed: %s", function, cause);
    return plica_set_error(PLICA_ERROR_EXTERN, message);
}

static bool is_running(void) {
    int begun, ended;
    MPI_Initialized(&begun);
    MPI_Finalized(&ended);
    return begun && !ended;
}

MPI_Comm comm_of_handle(MPI_Fint handle) {
    return is_running() ? MPI_Comm_f2c(handle) : MPI_COMM_NULL;
}

plica_status check_ready(MPI_Comm comm, const void *made) {
    int joins_groups = false;
    if (!is_running())
        return plica_set_error(PLICA_ERROR_ARGUMENT, "MPI is not running");
    plica_status status = comm == MPI_COMM_NULL ? PLICA_OK : TRY_MPI(MPI_Comm_test_inter, comm, &joins_groups);
    if (status)
        return status;
    if (comm == MPI_COMM_NULL || joins_groups)
        return plica_set_error(PLICA_ERROR_ARGUMENT, "the communicator must be an intracommunicator");
    return made ? PLICA_OK : plica_set_error(PLICA_ERROR_ARGUMENT, "the pointer for the outcome is NULL");
}

static void listen_for_alarm(Link *link, int turn) {
    MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_ALARM + turn, link->comm, &link->alarms[turn]);
}

// Not every MPI has the query. Open MPI 4 answers it by how it was built, even where its support is turned off.
static bool takes_device_memory(void) {
    int (*query)(void);
    *(void **)&query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    const bool *is_turned_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
    return query && query() && (!is_turned_on || *is_turned_on);
}

plica_status link_open(Link *link, MPI_Comm comm, const plica_function *function) {
    *link = (Link){.comm = MPI_COMM_NULL, .function = function, .alarms = {MPI_REQUEST_NULL, MPI_REQUEST_NULL}};
    link->takes_device_memory = takes_device_memory();
    MPI_Comm duplicate;
    plica_status status = TRY_MPI(MPI_Comm_dup, comm, &duplicate);
    if (status)
        return status;
    link->comm = duplicate;
    if ((status = TRY_MPI(MPI_Comm_set_errhandler, link->comm, MPI_ERRORS_ARE_FATAL)))
        return status;
    MPI_Comm_rank(link->comm, &link->rank);
    MPI_Comm_size(link->comm, &link->ranks);
    for (int turn = 0; turn < 2; turn++)
        listen_for_alarm(link, turn);
    link->sent = calloc((size_t)link->ranks, sizeof(int64_t));
    link->received = calloc((size_t)link->ranks, sizeof(int64_t));
    link->owed = calloc((size_t)link->ranks, sizeof(int64_t));
    link->sink = malloc(MESSAGE_BYTES);
    return link->sent && link->received && link->owed && link->sink ? PLICA_OK : out_of_room();
}

void link_find_crowding(Link *link) {
    MPI_Comm node;
    int ranks, is_crowded;
    MPI_Comm_split_type(link->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &ranks);
    MPI_Comm_free(&node);
    MPI_Allreduce(&(int){ranks > sysconf(_SC_NPROCESSORS_ONLN)}, &is_crowded, 1, MPI_INT, MPI_LOR, link->comm);
    link->is_crowded = is_crowded;
}

void link_close(Link *link) {
    for (int turn = 0; turn < 2 && link->alarms[turn] != MPI_REQUEST_NULL; turn++) {
        MPI_Cancel(&link->alarms[turn]);
        MPI_Wait(&link->alarms[turn], MPI_STATUS_IGNORE);
    }
    if (link->comm != MPI_COMM_NULL)
        MPI_Comm_free(&link->comm);
    free(link->transfers.data);
    free(link->sent);
    free(link->received);
    free(link->owed);
    free(link->sink);
}

// ---- The device ----

void link_copy_array(Link *link, const plica_array *from, const plica_array *to) {
    link->trouble = link->trouble ? link->trouble : plica_device_copy(link->function, from, to);
}

static plica_array bytes_at(Place place, int64_t bytes) {
    return (plica_array){place.data, PLICA_U8, 1, place.on_device ? PLICA_ON_DEVICE : 0, .shape = {bytes}};
}

void link_copy_on_device(Link *link, Place to, Place from, int64_t bytes) {
    plica_array arrays[] = {bytes_at(from, bytes), bytes_at(to, bytes)};
    if (bytes)
        link_copy_array(link, &arrays[0], &arrays[1]);
}

// ---- Transfers ----

static Transfer *transfer_at(const Link *link, int at) {
    return (Transfer *)link->transfers.data + at;
}

// Takes the first message of the `left` bytes at `place`. It gives NULL after any trouble, since a later message would
// be taken for the missing one.
static Transfer *add_transfer(Link *link, int source, Place place, int64_t left) {
    if (link->trouble)
        return NULL;
    int bytes = left < MESSAGE_BYTES ? (int)left : MESSAGE_BYTES;
    bool is_staged = place.on_device && !link->takes_device_memory;
    void *staged = is_staged ? malloc((size_t)bytes) : NULL;
    if ((is_staged && !staged) ||
        !room_reserve(&link->transfers, sizeof(Transfer) * (size_t)(link->transfer_count + 1)))
        link->trouble = out_of_room();
    if (staged && source < 0)
        link_copy_on_device(link, on_host(staged), place, bytes);
    if (link->trouble) {
        free(staged);
        return NULL;
    }
    Transfer *transfer = transfer_at(link, link->transfer_count++);
    *transfer = (Transfer){MPI_REQUEST_NULL, source, staged, place, bytes};
    return transfer;
}

static void *message_of(const Transfer *transfer) {
    return transfer->staged ? transfer->staged : transfer->place.data;
}

static void forget_transfers(Link *link) {
    while (link->transfer_count)
        free(transfer_at(link, --link->transfer_count)->staged);
}

void link_send(Link *link, int rank, Place from, int64_t bytes) {
    Transfer *next;
    for (int64_t done = 0; done < bytes && (next = add_transfer(link, -1, further(from, done), bytes - done));
         done += MESSAGE_BYTES) {
        MPI_Isend(message_of(next), next->bytes, MPI_BYTE, rank, TAG_DATA, link->comm, &next->request);
        link->sent[rank]++;
    }
}

void link_receive(Link *link, int rank, Place to, int64_t bytes) {
    Transfer *next;
    for (int64_t done = 0; done < bytes && (next = add_transfer(link, rank, further(to, done), bytes - done));
         done += MESSAGE_BYTES) {
        MPI_Irecv(message_of(next), next->bytes, MPI_BYTE, rank, TAG_DATA, link->comm, &next->request);
        link->received[rank]++;
    }
}

// Returns which of the requests has ended. MPI_Waitany() takes longer to begin and end, and may never yield.
static int wait_for_any(const Link *link, MPI_Request *requests, int count) {
    int ended, any = false;
    for (int64_t tests = 0; !any; tests++) {
        if (tests >= (link->is_crowded ? 1 : TESTS_BEFORE_YIELDING))
            sched_yield();
        MPI_Testany(count, requests, &ended, &any, MPI_STATUS_IGNORE);
    }
    return ended;
}

static bool ends_before_alarm(Link *link, Transfer *transfer) {
    MPI_Request either[] = {transfer->request, link->alarms[link->turn]};
    int ended = wait_for_any(link, either, 2);
    transfer->request = either[0];
    link->alarms[link->turn] = either[1];
    return ended == 0;
}

plica_status link_wait(Link *link) {
    for (int at = 0; at < link->transfer_count && !link->trouble; at++) {
        Transfer *transfer = transfer_at(link, at);
        if (!ends_before_alarm(link, transfer))
            return link_agree(link, PLICA_OK);
        if (transfer->staged && transfer->source >= 0)
            link_copy_on_device(link, transfer->place, on_host(transfer->staged), transfer->bytes);
    }
    if (link->trouble)
        return link_agree(link, link->trouble);
    forget_transfers(link);
    return PLICA_OK;
}

void link_move_on(Link *link) {
    link->turn = !link->turn;
}

// ---- Collective operations ----

// The blocking form is quicker, unless it keeps another rank from running.
#define COLLECTIVE(link, blocking, starting, ...)          \
    do {                                                   \
        MPI_Request request;                               \
        if (!(link)->is_crowded) {                         \
            blocking(__VA_ARGS__, (link)->comm);           \
        } else {                                           \
            starting(__VA_ARGS__, (link)->comm, &request); \
            wait_for_any(link, &request, 1);               \
        }                                                  \
    } while (0)

void link_trade(const Link *link, const void *going, void *coming, int count) {
    COLLECTIVE(link, MPI_Alltoall, MPI_Ialltoall, going, count, MPI_INT64_T, coming, count, MPI_INT64_T);
}

void link_gather(const Link *link, const void *own, void *all, int count) {
    COLLECTIVE(link, MPI_Allgather, MPI_Iallgather, own, count, MPI_INT64_T, all, count, MPI_INT64_T);
}

static int add_up(const Link *link, int own) {
    int all;
    COLLECTIVE(link, MPI_Allreduce, MPI_Iallreduce, &own, &all, 1, MPI_INT, MPI_SUM);
    return all;
}

// ---- Failure ----

// Leaves the verdict as it is unless some rank has failed. It gives only the errors of MPI itself.
static plica_status find_verdict(MPI_Comm comm, plica_status own, Verdict *verdict) {
    int rank, ranks, first;
    plica_status status = TRY_MPI(MPI_Comm_rank, comm, &rank);
    status = status ? status : TRY_MPI(MPI_Comm_size, comm, &ranks);
    status = status ? status : TRY_MPI(MPI_Allreduce, own ? &rank : &ranks, &first, 1, MPI_INT, MPI_MIN, comm);
    if (status || first == ranks)
        return status;
    *verdict = (Verdict){own};
    snprintf(verdict->message, sizeof verdict->message, "rank %d: %s", rank, plica_last_error());
    return TRY_MPI(MPI_Bcast, verdict, sizeof *verdict, MPI_BYTE, first, comm);
}

plica_status share_status(MPI_Comm comm, plica_status own) {
    Verdict verdict = {PLICA_OK};
    plica_status status = find_verdict(comm, own, &verdict);
    return status || !verdict.status ? status : plica_set_error(verdict.status, verdict.message);
}

static void raise_alarm(const Link *link) {
    for (int rank = 0; rank < link->ranks; rank++) {
        if (rank == link->rank)
            continue;
        MPI_Request request;
        MPI_Isend(NULL, 0, MPI_BYTE, rank, TAG_ALARM + link->turn, link->comm, &request);
        MPI_Request_free(&request);
    }
}

static void clear_alarms(Link *link, int others) {
    for (; others > 0; others--) {
        MPI_Wait(&link->alarms[link->turn], MPI_STATUS_IGNORE);
        listen_for_alarm(link, link->turn);
    }
}

static void withdraw_receipt(Link *link, Transfer *transfer) {
    MPI_Status status;
    int cancelled;
    MPI_Cancel(&transfer->request);
    MPI_Wait(&transfer->request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    link->received[transfer->source] -= cancelled != 0;
}

// MPI cannot take a message back once it is sent, so each rank receives all that it is owed.
static void clear_messages(Link *link) {
    for (int at = 0; at < link->transfer_count; at++)
        if (transfer_at(link, at)->source >= 0 && transfer_at(link, at)->request != MPI_REQUEST_NULL)
            withdraw_receipt(link, transfer_at(link, at));
    link_trade(link, link->sent, link->owed, 1);
    for (int rank = 0; rank < link->ranks; rank++)
        for (; link->received[rank] < link->owed[rank]; link->received[rank]++)
            MPI_Recv(link->sink, MESSAGE_BYTES, MPI_BYTE, rank, TAG_DATA, link->comm, MPI_STATUS_IGNORE);
    for (int at = 0; at < link->transfer_count; at++)
        MPI_Wait(&transfer_at(link, at)->request, MPI_STATUS_IGNORE);
    forget_transfers(link);
    link->trouble = PLICA_OK;
}

plica_status link_agree(Link *link, plica_status own) {
    if (own)
        raise_alarm(link);
    link->verdict.status = PLICA_OK;
    int has_failed = own != PLICA_OK, failures = add_up(link, has_failed);
    if (!failures)
        return PLICA_OK;
    find_verdict(link->comm, own, &link->verdict);
    clear_alarms(link, failures - has_failed);
    clear_messages(link);
    return link->verdict.status;
}
