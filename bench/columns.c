#include "bench/columns.h"

#include <stdio.h>

void print_columns(const char *first, const char *const *others) {
    printf("| %-12s |", first);
    for (const char *const *name = others; *name; name++)
        printf(" %8s |", *name);
    printf("\n|:-------------|");
    for (const char *const *name = others; *name; name++)
        printf("---------:|");
    printf("\n");
}

void print_figure(double figure) {
    if (figure > 0)
        printf(" %8.*f |", figure < 10 ? 2 : figure < 100 ? 1 : 0, figure);
    else
        printf(" %8s |", "");
}
