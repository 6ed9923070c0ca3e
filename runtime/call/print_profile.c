// PLICA_PROFILE: the time, launches and bytes of a recorded call, by source line.
#include "runtime/call/record.h"

#include "lib/base/numbers.h"

#include <inttypes.h>
#include <math.h>

typedef struct LineTotals {
    int64_t nanoseconds, launches;
    double bytes;
} LineTotals;

static void add_record(LineTotals *totals, const Record *record) {
    totals->nanoseconds += record->nanoseconds;
    totals->launches += record->kind == EVENT_LAUNCH ? record->count : 0;
    totals->bytes += record->bytes;
}

// In a unit that leaves at most three digits before the point. "%f" would follow the host's locale.
static void print_amount(FILE *out, double amount, const char *const *units, int unit_count) {
    int unit = 0;
    for (; amount >= 999.95 && unit + 1 < unit_count; unit++)
        amount /= 1000;
    int64_t tenths = llround(10 * amount);
    fprintf(out, " %5" PRId64 ".%d %-2s", tenths / 10, (int)(tenths % 10), units[unit]);
}

static void print_time(FILE *out, int64_t nanoseconds) {
    static const char *const units[] = {"us", "ms", "s"};
    print_amount(out, (double)nanoseconds / 1000, units, COUNT_OF(units));
}

static void print_totals(FILE *out, LineTotals totals, int64_t whole) {
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    print_time(out, totals.nanoseconds);
    fprintf(out, " %5" PRId64 "%% %10" PRId64, (100 * totals.nanoseconds + whole / 2) / larger(whole, 1),
            totals.launches);
    print_amount(out, totals.bytes, units, COUNT_OF(units));
}

// Whether no earlier record of the line has the same name.
static bool is_first_of_its_name(const Recorder *recorder, const Record *record) {
    for (const Record *other = recorder->records; other != record; other = other->next)
        if (other->kind == record->kind && other->kernel == record->kernel && other->line == record->line &&
            (other->kind != EVENT_EXTERN || other->node->traits.binding == record->node->traits.binding))
            return false;
    return true;
}

static void print_names(FILE *out, const Recorder *recorder, int64_t line) {
    const char *separator = "  ";
    for (const Record *record = recorder->records; record; record = record->next) {
        if (record->line != line || !is_first_of_its_name(recorder, record))
            continue;
        fputs(separator, out);
        print_record_name(out, record);
        if (record->order && record->first != record->kernel)
            fprintf(out, " (timed with %s)", kernel_name(record->first).text);
        else if (record->order)
            fprintf(out, " (in %s)", record->order);
        separator = ", ";
    }
    fputc('\n', out);
}

// The least line of any record beyond `line`, or INT64_MAX.
static int64_t next_line(const Recorder *recorder, int64_t line) {
    int64_t next = INT64_MAX;
    for (const Record *record = recorder->records; record; record = record->next)
        next = record->line > line && record->line < next ? record->line : next;
    return next;
}

void print_profile(FILE *out, const Recorder *recorder) {
    int64_t whole = recorder->nanoseconds - recorder->compiling_nanoseconds;
    LineTotals all = {0};
    int file = 0;
    fprintf(out, "%5s %10s %6s %10s %10s  %s\n", "line", "time", "share", "launches", "bytes", "work");
    for (int64_t line = next_line(recorder, -1); line < INT64_MAX; line = next_line(recorder, line)) {
        LineTotals totals = {0};
        const Source *source = NULL;
        for (const Record *record = recorder->records; record; record = record->next)
            if (record->line == line) {
                add_record(&totals, record);
                add_record(&all, record);
                source = line ? record->node->site.source : NULL;
            }
        if (source && source->number != file) {
            fprintf(out, "in %s:\n", source->name);
            file = source->number;
        }
        if (line)
            fprintf(out, "%5d", (int)(line % LINES_PER_FILE));
        else
            fprintf(out, "%5s", "-");
        print_totals(out, totals, whole);
        print_names(out, recorder, line);
    }
    all.nanoseconds = whole;
    fputs("total", out);
    print_totals(out, all, whole);
    fprintf(out, "  %s\n%5s", recorder->plan->function->signature.name, "and");
    print_time(out, recorder->compiling_nanoseconds);
    fputs(" to make or load machine code\n", out);
}
