// What a recorder keeps of its latest call: each launch, sort, copy and foreign step, summed up by its place in the
// plan.
#ifndef PLICA_CALL_RECORD_H
#define PLICA_CALL_RECORD_H

#include "runtime/call/backend.h"
#include "runtime/call/trace.h"

typedef enum EventKind { EVENT_LAUNCH, EVENT_SORT, EVENT_COPY, EVENT_EXTERN } EventKind;

// More than a source can have.
enum { LINES_PER_FILE = 1 << 30 };

// All the events of one kind at one node. Each variant of a kernel has a record of its own.
typedef struct Record {
    struct Record *next;    // in the order of their first events
    struct Record *sibling; // of the same node
    EventKind kind;
    const Node *node; // of the plan; NULL for the copies that begin and end a call
    int64_t line;     // plus LINES_PER_FILE for each earlier file; 0 if it has no place in the source
    int64_t count, nanoseconds;
    double bytes;
    int64_t fewest, most; // elements in one event

    // For launches. The sizes are those of the largest.
    const Kernel *kernel;
    const Schedule *schedule;
    const char *order;   // "strips" or "time tiles" for a stage of a pipeline; otherwise NULL
    const Kernel *first; // that pipeline's first stage, which has its time and its bytes
    bool in_nest;        // a compiled nest launched it
    int threads;         // the most that took part in one launch
    int64_t sizes[MAX_RANK], extents[MAX_RANK], tiles;
    unsigned joined;

    // For a launch, by argument of the kernel; for a sort or a copy, the one array. Their elements are gone.
    Array arrays[];
} Record;

// The functions of `backend` take notes, and leave the work to `plain`. So no other call pays for recording.
typedef struct Recorder {
    Engine engine; // first, since a copy is told only of this
    Backend backend;
    const Backend *plain;
    const Plan *plan;
    atomic_bool busy; // a thread is making a call or writing a report, and it alone uses the rest

    bool has_call, is_incomplete;
    plica_status status;
    int64_t nanoseconds, compiling_nanoseconds;
    const Node *step; // that is running
    // A launch is charged with all the time since `mark`, but for what has been set aside for others.
    int64_t mark, set_aside;
    Record *records, **end;
    Record *by_node[]; // with one more place, for no node
} Recorder;

// NULL for the engine of an ordinary function.
static inline Recorder *recorder_of(const Engine *engine) {
    return engine->records ? (Recorder *)engine : NULL;
}

// ---- record.c ----

// Returns NULL when out of memory.
Recorder *recorder_create(const Engine *engine, const Plan *plan);
void recorder_destroy(Recorder *recorder);

// The trace reports to these.
void record_launch(const Call *call, const Kernel *kernel, Activity total, int threads);
void record_stages(const Call *call, const Pipeline *pipeline, const char *order, Activity total, int threads,
                   double bytes);

// As find_entry() for the launch, with the time for that kept apart.
plica_status find_recorded_code(Launch *launch);

// Prints PLICA_STEPS or PLICA_PROFILE.
plica_status recorder_list(Recorder *recorder, plica_listing listing, FILE *out);

// ---- print_steps.c, print_profile.c ----

// "map_0", "sort", "copy" or the name of an `extern fn`.
void print_record_name(FILE *out, const Record *record);

void print_steps(FILE *out, const Recorder *recorder);
void print_profile(FILE *out, const Recorder *recorder);

#endif
