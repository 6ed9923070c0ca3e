// Messages between ranks, and the way out when one rank fails.
//
// A rank that fails sends every other an alarm and calls link_agree(). No rank can miss it: link_wait() also waits for
// an alarm, and every collective operation of a call comes just after a link_agree() of its own.
#ifndef PLICA_MPI_LINK_H
#define PLICA_MPI_LINK_H

#include "plica_mpi.h"

// Memory that only grows.
typedef struct Room {
    void *data;
    size_t capacity;
} Room;

// An address on the host or on the rank's GPU.
typedef struct Place {
    char *data;
    bool on_device;
} Place;

typedef struct Transfer {
    MPI_Request request;
    int source;   // or -1 if this rank sends
    void *staged; // the message on the host, if MPI cannot take it where it is
    Place place;
    int bytes;
} Transfer;

typedef struct Verdict {
    plica_status status;
    char message[4096];
} Verdict;

typedef struct Link {
    MPI_Comm comm;
    int rank, ranks;
    bool is_crowded; // some node has more ranks than cores, so none may wait in a collective operation that spins

    const plica_function *function; // which says what GPU the rank has
    bool takes_device_memory;       // MPI does

    // A rank that leaves a call without an agreement may fail in the next while others are still in the last. It can
    // get no further ahead than that, so two alarms, taken in turn, keep the calls apart.
    MPI_Request alarms[2];
    int turn;

    Room transfers; // in progress
    int transfer_count;
    plica_status trouble; // with one of them or with a copy. No more start until link_wait() has reported it

    int64_t *sent, *received, *owed; // messages by rank, so that those of a failed call can be cleared away
    void *sink;                      // for those messages
    Verdict verdict;                 // of the current call, once the ranks have agreed that it failed
} Link;

static inline Place on_host(const void *data) {
    return (Place){(char *)data};
}

// An empty array may have no address.
static inline Place further(Place place, int64_t bytes) {
    return (Place){bytes ? place.data + bytes : place.data, place.on_device};
}

bool room_reserve(Room *room, size_t bytes);
plica_status out_of_room(void);

// Calls an MPI function on a communicator whose error handler is the caller's, and so may return. A link's own handler
// ends the run, so the calls on a link need no such check.
#define TRY_MPI(function, ...) check_mpi(function(__VA_ARGS__), #function)
plica_status check_mpi(int code, const char *function);

// What must hold before the ranks can even agree on an error. `made` is where the caller wants the outcome.
plica_status check_ready(MPI_Comm comm, const void *made);

// MPI_Comm_f2c(), or MPI_COMM_NULL if MPI is not running.
MPI_Comm comm_of_handle(MPI_Fint handle);

// Gives every rank the status and message of the first that has an error.
plica_status share_status(MPI_Comm comm, plica_status own);

// The caller closes the link whether or not this succeeds on its rank.
plica_status link_open(Link *link, MPI_Comm comm, const plica_function *function);

// Collective, once every rank has opened its link.
void link_find_crowding(Link *link);
void link_close(Link *link);

// These only start a transfer, of any size. Those between two ranks arrive in order.
void link_send(Link *link, int rank, Place from, int64_t bytes);
void link_receive(Link *link, int rank, Place to, int64_t bytes);

// Copies to, from or within the device, at once. link_wait() reports a failure.
void link_copy_array(Link *link, const plica_array *from, const plica_array *to);
void link_copy_on_device(Link *link, Place to, Place from, int64_t bytes);

// Returns when no transfer is in progress, with the verdict if the call has failed.
plica_status link_wait(Link *link);

// MPI_Alltoall() and MPI_Allgather(), with `count` i64s for each rank.
void link_trade(const Link *link, const void *going, void *coming, int count);
void link_gather(const Link *link, const void *own, void *all, int count);

// Takes the place of link_agree() on every rank, when each knows that all have succeeded.
void link_move_on(Link *link);

// Returns PLICA_OK if every rank comes here with that. Otherwise clears all messages away, and returns the verdict.
plica_status link_agree(Link *link, plica_status own);

#endif
