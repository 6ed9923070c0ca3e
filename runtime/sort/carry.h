// Sorts keys on every thread, and carries other arrays along with them.
#ifndef PLICA_SORT_CARRY_H
#define PLICA_SORT_CARRY_H

#include "runtime/sort/stretch.h"

// As sort_columns(), given a sorter of the keys' values.
bool carry_columns(const Sorter *sorter, const SortColumn *columns, int count);

#endif
