// One workload at one size: its inputs, the right answers, and room for a contestant's results.
#ifndef PLICA_BENCH_PROBLEM_H
#define PLICA_BENCH_PROBLEM_H

#include "plica.h"

enum { MOST_ARRAYS = 13 };

typedef struct Problem {
    plica_array inputs[MOST_ARRAYS], answers[MOST_ARRAYS], results[MOST_ARRAYS];
    int input_count, result_count;
    double tolerance;       // of floats, as a share of the largest magnitude in each answer
    double fast_math_slips; // the share of elements that arithmetic other than IEEE's may get wrong altogether
    int struct_members;     // if not zero, the first inputs and the results are members of structs of this many doubles
} Problem;

// Adds a zeroed array of the given sizes and gives its elements: INPUT(problem, float, height, width).
#define INPUT(problem, element, ...) ((element *)problem_add_input(problem, PLICA_ARRAY((element *)0, __VA_ARGS__)))
#define ANSWER(problem, element, ...) ((element *)problem_add_answer(problem, PLICA_ARRAY((element *)0, __VA_ARGS__)))
#define SCALAR_INPUT(problem, element) ((element *)problem_add_input(problem, PLICA_SCALAR((element *)0)))
#define SCALAR_ANSWER(problem, element) ((element *)problem_add_answer(problem, PLICA_SCALAR((element *)0)))

void *problem_add_input(Problem *problem, plica_array array);
void *problem_add_answer(Problem *problem, plica_array array);

// Adds `count` zeroed structs of `members` doubles as the first inputs, one for each member, and gives the structs.
// The results will be the leading members of as many more.
void *problem_add_structs(Problem *problem, int64_t count, int members);

// Makes the results if need be, and fills them with NaN or -1 so that an element left unwritten is noticed.
void problem_spoil_results(Problem *problem);

// NULL if the results are right, or else the first that is not.
const char *problem_mistake(const Problem *problem, bool fast_math);

// The bytes in the elements of `count` packed arrays.
double total_bytes(const plica_array *arrays, int count);

void problem_free(Problem *problem);

#endif
