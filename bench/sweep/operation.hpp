// What the sweep times: a Plica function beside the plain loop that does the same.
#ifndef PLICA_BENCH_OPERATION_HPP
#define PLICA_BENCH_OPERATION_HPP

#include "plica.h"

#include <string>
#include <vector>

// SHORT has rows of three, LONG has three rows and SINGLE has one. The others have equal sides.
enum Shape : uint8_t { VECTOR, SQUARE, CUBE, RANK4, SHORT, LONG, SINGLE, SHAPE_COUNT };
using Shapes = std::vector<Shape>;
inline const Shapes ANY_SHAPE = {VECTOR, SQUARE, CUBE, RANK4, SHORT, LONG, SINGLE};
inline const Shapes TABLES = {SQUARE, CUBE, RANK4, SHORT, LONG, SINGLE}, MATRICES = {SQUARE, SHORT, LONG, SINGLE};

enum Layout : uint8_t { PACKED, COLUMN_MAJOR, FIELD, REVERSED, LAYOUT_COUNT };

enum { AXES = 4, MOST_INPUTS = 4, MOST_RESULTS = 2, BINS = 256 };

// The arrangement of an operation's main inputs. Lower ranks are padded in front; strides count elements.
struct Grid {
    int rank;
    int64_t sizes[AXES], strides[AXES], size;
};

struct Task {
    Grid grid;
    plica_array inputs[MOST_INPUTS];
    void *answers[MOST_RESULTS];
    int64_t lengths[MOST_RESULTS]; // set by a loop for each result with a `_` dimension
};

using Loop = void(Task &task);

struct Instance {
    plica_type type;
    Loop *packed, *strided; // without `strided`, the one layout is PACKED
};

// `source` is a function from its parameters on. In it $T is the element type, $W what sum() widens that to, $F what
// mean() gives and $U the unsigned type of its width. $S is the dimensions, of which the last is n and at higher ranks
// the first is h; $O is those before the last, each with its comma. $R and $C are the dimensions, in brackets, that
// are left without the last and without the first. A parameter's name chooses its data: see inputs.cpp.
struct Operation {
    std::string name, source;
    Shapes shapes;
    std::vector<Instance> instances;
    int64_t only_size = 0;
};

inline std::vector<Operation> operations;

void add_maps();
void add_maths();
void add_complex();
void add_moves();
void add_folds();
void add_scans();
void add_permutes();
void add_stencils();
void add_products();
void add_matrices();
void add_statements();
void add_algorithms();

#endif
