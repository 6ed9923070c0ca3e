#ifndef PLICA_MPI_OVERLAP_H
#define PLICA_MPI_OVERLAP_H

#include "plica.h"

// False only if no result shares memory with an argument. The arrays need not have been checked.
bool may_overwrite_arguments(const plica_signature *signature, const plica_array *args, const plica_array *results);

#endif
