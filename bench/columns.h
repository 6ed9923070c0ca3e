// The columns of a table in Markdown, on standard output.
#ifndef PLICA_BENCH_COLUMNS_H
#define PLICA_BENCH_COLUMNS_H

// Heads a table whose other columns, up to a NULL, are figures.
void print_columns(const char *first, const char *const *others);

// One cell of such a column; empty for zero.
void print_figure(double figure);

#endif
