#include "bindings/mpi/copies.h"

#include <stdlib.h>

Place reserve_parcel(Link *link, Parcel *parcel, int64_t bytes, bool on_device) {
    if (!link->trouble && on_device)
        link->trouble = plica_device_reserve(link->function, bytes, &parcel->device);
    else if (!link->trouble && !room_reserve(&parcel->host, (size_t)bytes))
        link->trouble = out_of_room();
    return (Place){link->trouble ? NULL : on_device ? parcel->device.data : parcel->host.data, on_device};
}

void free_parcel(Parcel *parcel) {
    free(parcel->host.data);
    plica_array_release(&parcel->device);
}

// `box` has the type and the shape.
static plica_array view_end(End end, plica_array box, int axes) {
    box.flags = PLICA_STRIDED | (end.place.on_device ? PLICA_ON_DEVICE : 0);
    for (int axis = 0; axis < box.rank; axis++) {
        box.strides[axis] = bytes_from(end.array ? end.array : &box, axis + 1);
        end.place = further(end.place, end.array && axis < axes ? end.corner[axis] * box.strides[axis] : 0);
    }
    box.data = end.place.data;
    return box;
}

typedef struct Copying {
    plica_array to, from;
    int last_axis; // from which on both ends are packed
    int64_t run_bytes;
} Copying;

static void copy_on_host(const Copying *c, char *to, const char *from, int axis) {
    if (axis == c->last_axis) {
        copy_run(to, from, c->run_bytes);
        return;
    }
    for (int64_t at = 0; at < c->to.shape[axis]; at++)
        copy_on_host(c, to + at * c->to.strides[axis], from + at * c->from.strides[axis], axis + 1);
}

void copy_box(Link *link, End to, End from, int axes, const int64_t *sizes) {
    plica_array box = *(to.array ? to.array : from.array);
    memcpy(box.shape, sizes, (size_t)axes * sizeof *sizes);
    if (link->trouble || !bytes_from(&box, 0))
        return;
    Copying c = {view_end(to, box, axes), view_end(from, box, axes), axes - 1, bytes_from(&box, axes - 1)};
    if (to.place.on_device || from.place.on_device)
        link_copy_array(link, &c.from, &c.to);
    else
        copy_on_host(&c, c.to.data, c.from.data, 0);
}
