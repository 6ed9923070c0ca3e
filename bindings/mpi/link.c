#include "bindings/mpi/link.h"

#include <stdio.h>
#include <stdlib.h>

// MPI counts in ints, so a transfer goes in messages of at most this size.
enum { MESSAGE_BYTES = 8 << 20 };
enum { TAG_DATA, TAG_ALARM }; // an alarm adds its turn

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

plica_status check_ready(MPI_Comm comm, const void *made) {
    int begun, ended, joins_groups = false;
    MPI_Initialized(&begun);
    MPI_Finalized(&ended);
    if (!begun || ended)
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

plica_status link_open(Link *link, MPI_Comm comm) {
    *link = (Link){.comm = MPI_COMM_NULL, .alarms = {MPI_REQUEST_NULL, MPI_REQUEST_NULL}};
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

// ---- Transfers ----

static Transfer *transfer_at(const Link *link, int at) {
    return (Transfer *)link->transfers.data + at;
}

// NULL once memory has run out, since a later message would be taken for the missing one.
static MPI_Request *add_transfer(Link *link, int source) {
    link->is_short |= !room_reserve(&link->transfers, sizeof(Transfer) * (size_t)(link->transfer_count + 1));
    if (link->is_short)
        return NULL;
    Transfer *transfer = transfer_at(link, link->transfer_count++);
    transfer->source = source;
    return &transfer->request;
}

static int message_bytes(int64_t left) {
    return left < MESSAGE_BYTES ? (int)left : MESSAGE_BYTES;
}

void link_send(Link *link, int rank, const void *data, int64_t bytes) {
    MPI_Request *request;
    for (int64_t done = 0; done < bytes && (request = add_transfer(link, -1)); done += MESSAGE_BYTES) {
        MPI_Isend((const char *)data + done, message_bytes(bytes - done), MPI_BYTE, rank, TAG_DATA, link->comm,
                  request);
        link->sent[rank]++;
    }
}

void link_receive(Link *link, int rank, void *data, int64_t bytes) {
    MPI_Request *request;
    for (int64_t done = 0; done < bytes && (request = add_transfer(link, rank)); done += MESSAGE_BYTES) {
        MPI_Irecv((char *)data + done, message_bytes(bytes - done), MPI_BYTE, rank, TAG_DATA, link->comm, request);
        link->received[rank]++;
    }
}

static bool ends_before_alarm(Link *link, Transfer *transfer) {
    MPI_Request either[] = {transfer->request, link->alarms[link->turn]};
    int ended, any = false;
    while (!any) // MPI_Waitany() spins too, but takes longer to begin and end
        MPI_Testany(2, either, &ended, &any, MPI_STATUS_IGNORE);
    transfer->request = either[0];
    link->alarms[link->turn] = either[1];
    return ended == 0;
}

plica_status link_wait(Link *link) {
    if (link->is_short)
        return link_agree(link, out_of_room());
    for (int at = 0; at < link->transfer_count; at++)
        if (!ends_before_alarm(link, transfer_at(link, at)))
            return link_agree(link, PLICA_OK);
    link->transfer_count = 0;
    return PLICA_OK;
}

void link_move_on(Link *link) {
    link->turn = !link->turn;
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

static void clear_alarms(Link *link, int raised) {
    int all;
    MPI_Allreduce(&raised, &all, 1, MPI_INT, MPI_SUM, link->comm);
    for (int others = all - raised; others > 0; others--) {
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
    MPI_Alltoall(link->sent, 1, MPI_INT64_T, link->owed, 1, MPI_INT64_T, link->comm);
    for (int rank = 0; rank < link->ranks; rank++)
        for (; link->received[rank] < link->owed[rank]; link->received[rank]++)
            MPI_Recv(link->sink, MESSAGE_BYTES, MPI_BYTE, rank, TAG_DATA, link->comm, MPI_STATUS_IGNORE);
    for (int at = 0; at < link->transfer_count; at++)
        MPI_Wait(&transfer_at(link, at)->request, MPI_STATUS_IGNORE);
    link->transfer_count = 0;
    link->is_short = false;
}

plica_status link_agree(Link *link, plica_status own) {
    if (own)
        raise_alarm(link);
    link->verdict.status = PLICA_OK;
    find_verdict(link->comm, own, &link->verdict);
    if (!link->verdict.status)
        return PLICA_OK;
    clear_alarms(link, own != PLICA_OK);
    clear_messages(link);
    return link->verdict.status;
}
