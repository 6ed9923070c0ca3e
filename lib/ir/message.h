// The text of a CHECK that has failed, or of a PRINT, given the values of the operands that it shows.
//
// A Fault's `format` has these marks, each of which takes the next of those values:
//
//     {}            a scalar
//     {+}           a scalar, with its sign even if that is positive
//     {<re ... {>   an array of rank r, of which e elements at each end are known; both are digits. It takes r sizes,
//                   and then for each of 2 e elements what the format in between takes
//     {{            takes nothing, and stands for {
//
// Its `element` is such as "[{}, :][{}]". It takes the last values: a coordinate, and then a size and a coordinate for
// each further one.
#ifndef PLICA_IR_MESSAGE_H
#define PLICA_IR_MESSAGE_H

#include "lib/ir/ir.h"

enum { MOST_LAMBDA_LINES = 100 }; // in one call

// Sets the error of a CHECK that has failed, and returns its status.
plica_status report_fault(const Node *check, const Scalar *shown);

// Gives the line of a PRINT to `printer`, or if that is NULL to standard error. `lambda_lines` is the number that
// lambdas have printed before it in this call.
void report_line(const Node *print, const Scalar *shown, int lambda_lines, const Binding *printer);

#endif
