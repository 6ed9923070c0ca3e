#ifndef PLICA_MPI_OVERLAP_H
#define PLICA_MPI_OVERLAP_H

#include "plica.h"

// All the elements that a call may write for `result`. It `is_open` if it has a `_` dimension.
plica_array room_of(const plica_array *result, bool is_open);

// False only if `room` shares memory with none of the arguments. The arrays need not have been checked.
bool may_overlap_any(const plica_array *room, const plica_array *args, int arg_count);

// Whether the two give the same element for every index.
bool is_same_view(const plica_array *one, const plica_array *other);

#endif
