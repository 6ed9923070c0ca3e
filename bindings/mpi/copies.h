// The memory of messages and the copies in and out of it, on the host or on a GPU. link_wait() reports any failure, and
// until then nothing more is copied or sent.
#ifndef PLICA_MPI_COPIES_H
#define PLICA_MPI_COPIES_H

#include "bindings/mpi/link.h"

#include <string.h>

// The bytes of a packed array from `axis` inwards.
static inline int64_t bytes_from(const plica_array *array, int axis) {
    uint64_t bytes = plica_type_size(array->type);
    for (; axis < array->rank; axis++)
        bytes *= (uint64_t)array->shape[axis];
    return (int64_t)bytes;
}

// An empty array may have no address.
static inline void copy_bytes(void *to, const void *from, int64_t bytes) {
    if (bytes)
        memcpy(to, from, (size_t)bytes);
}

// The same for what is often a single number, and then needs no call.
static inline void copy_run(void *to, const void *from, int64_t bytes) {
    if (bytes == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (bytes == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else
        copy_bytes(to, from, bytes);
}

static inline Place place_of(const plica_array *array) {
    return (Place){array->data, array->flags & PLICA_ON_DEVICE};
}

static inline void copy_between(Link *link, Place to, Place from, int64_t bytes) {
    if (to.on_device || from.on_device)
        link_copy_on_device(link, to, from, bytes);
    else if (!link->trouble)
        copy_run(to.data, from.data, bytes);
}

// Memory on either side, which only grows.
typedef struct Parcel {
    Room host;
    plica_array device;
} Parcel;

// Gives an address with no data after a failure.
Place reserve_parcel(Link *link, Parcel *parcel, int64_t bytes, bool on_device);
void free_parcel(Parcel *parcel);

// One end of the copy of a box, which begins at `corner` in a packed `array`. With no array, the box itself is packed.
typedef struct End {
    Place place;
    const plica_array *array;
    const int64_t *corner;
} End;

// The box has these sizes along its first `axes`, and all of any later ones. At least one end has an array.
void copy_box(Link *link, End to, End from, int axes, const int64_t *sizes);

#endif
