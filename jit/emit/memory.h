// Arrays, the addresses of their elements, and loads and stores in any number of lanes.
#ifndef PLICA_EMIT_MEMORY_H
#define PLICA_EMIT_MEMORY_H

#include "jit/emit/operators.h"

// An array of the IR.
struct View {
    LLVMValueRef data;
    Type type;
    int rank;
    LLVMValueRef strides[MAX_RANK]; // uniform, in elements, and constants where the schedule fixes them
    Term sizes[MAX_RANK];
    int fixed; // this many leading axes are already indexed, by `at`
    Term at[MAX_RANK];
    bool flat;          // its elements are evenly spaced in row-major order
    bool per_lane;      // each lane has an array of its own, and their elements are interleaved
    bool argument;      // it is an input of the kernel, and an element that is read is not written before the body ends
    bool constant;      // nothing writes it while the kernel runs
    bool prefetches;    // loads of whole vectors also prefetch
    LLVMValueRef ahead; // how many lanes ahead a prefetch reaches; NULL for an array that is never prefetched
    bool distant;       // it is too large for the nearer caches, so scattered elements are prefetched too
    LLVMValueRef table; // all its elements, if they are held in registers
    bool streams;       // it is written past the cache
    bool is_shifted;    // those stores are aligned only to their elements
    bool staged;        // it is a buffer on the stack, which needs no prefetch
    Term *members;      // the values so far of a short row that is to be stored whole
};

// ---- address.c ----

// In each lane, `base` plus `stride` elements for each lane before it, plus that lane of `offsets`.
typedef struct Address {
    LLVMValueRef base, stride;
    Term offsets; // ignored unless it is varying
    const View *view;
} Address;

Term view_elements(Emitter *e, const View *view);
Address address_of(Emitter *e, const View *view, const Term *index);

// Moves every lane along each axis by that uniform amount.
Address shift_address(Emitter *e, Address address, const Term *shifts);
bool is_contiguous(Address address);

// Whether the elements along that axis are adjacent.
bool has_unit_stride(const View *view, int axis);

// How many elements past `base` each lane's element is.
Term address_offsets(Emitter *e, Address address);

// The uniform address that is `offset` elements past `base`.
Address lane_address(Emitter *e, Address address, Term offset);

// One of the two 32-bit integers at `address`, by a load that LLVM shares with the other.
Term load_half(Emitter *e, Type type, LLVMValueRef address, int half);

// ---- load.c ----

// Loads an element in each active lane.
Term emit_load(Emitter *e, Address address);

// Whether a load at this stride is safe when no lane is active. A gather is not.
bool loads_under_any_mask(const View *view, int64_t stride);

// Loads element `member` of each lane's row, where the rows are short and adjacent and start at `first`.
Term load_member(Emitter *e, Address first, int member);

// ---- store.c ----

// Stores an element in each active lane. Where lanes store to one address, the last wins.
void emit_store(Emitter *e, Address address, Term value);

void copy_elements_to(Emitter *e, Type type, LLVMValueRef to, LLVMValueRef from, Term count, bool streams);

// Whether the lanes' rows, each of this length, fill the memory from `first` without gaps.
bool are_adjacent_rows(Address first, int length);

// Stores the adjacent rows of the first `rows` lanes. `members` has a term for each place in a row.
void store_members(Emitter *e, Address first, const Term *members, Term rows);

// ---- records.c ----

// How many members of a record can be moved in groups: those along as many of the last `axes` of `array`, which have
// constant sizes, as are known to be packed.
int adjacent_members(const View *view, const Value *array, int axes);

// Whether each record, of that many members in the last `axes`, begins where the one before it ends.
bool are_records_packed(const View *view, int axes, int members);

// Loads one of the adjacent `members` of each active lane's record, the first of which is at `index` plus
// the uniform `shared`.
Term load_from_records(Emitter *e, const View *view, const Term *index, const Term *shared, int member, int members);

// Stores each active lane's record of `count` adjacent members, from `first` on.
void store_records(Emitter *e, Address first, const Term *members, int count);

// ---- record_runs.c ----

// Records that follow one another in memory, and so can be moved as one longer record.
typedef struct RecordRun {
    int count;
    int place; // of the record that was asked about
} RecordRun;

// The records that are sure to be read if `read` is, which picks a member in the last `axes`. Unless its own is the
// first, its coordinate is an ADD of the first's and the place.
RecordRun find_record_run(const Node *read, int axes);

// ---- prefetch.c ----

// If `access` is in a FOR, starts to fetch the adjacent records that it will reach a few trips later. The processor
// does not follow a loop down the columns of a wide array.
void prefetch_next_trips(Emitter *e, const Node *access, Address address);

// Starts to fetch these lanes' scattered elements of a distant array.
void prefetch_lanes(Emitter *e, Address address);

// Starts to fetch the scattered elements that later lanes will want, if their indices can be read ahead.
void prefetch_scattered(Emitter *e, Address address);

// ---- tables.c ----

// Sets the `table` of a packed array of up to `most_entries`, if the target can look it up.
void hold_table(Emitter *e, View *view, int most_entries);
LLVMValueRef read_table(Emitter *e, Address address);

// ---- squares.c ----

enum { SQUARE_SIDE = 16 };

// Copies between each active lane's `count` adjacent elements from `start`, and a buffer with a vector for each of
// SQUARE_SIDE columns.
void move_squares(Emitter *e, Address start, LLVMValueRef buffer, Term count, bool stores);

#endif
