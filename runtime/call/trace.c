#include "runtime/call/trace.h"

#include "lib/base/numbers.h"
#include "lib/base/setting.h"
#include "lib/base/thread_id.h"
#include "runtime/call/record.h"
#include "runtime/sched/waiting.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// Written once, by open_trace().
static struct {
    bool is_on;
    FILE *timeline; // NULL when lines go to standard error
    bool can_seek;  // as a pipe or a terminal cannot
    int error;      // from creating it
    pid_t process;
} trace;

static bool is_closed; // guarded by the timeline's lock

static const char ENDING[] = "\n]\n";

// Each batch of events overwrites the ending and then repeats it, so a file is whole however the process ends.
static void end_batch(void) {
    if (trace.can_seek) {
        fputs(ENDING, trace.timeline);
        fseek(trace.timeline, -(long)strlen(ENDING), SEEK_CUR);
    }
    fflush(trace.timeline);
}

// What cannot seek gets its ending in exit(), after the host's handlers. The child of a fork() must not write out the
// part of a batch that it has inherited.
__attribute__((destructor)) static void close_timeline(void) {
    if (!trace.timeline)
        return;
    flockfile(trace.timeline);
    if (trace.process != getpid()) {
        __fpurge(trace.timeline);
    } else if (!trace.can_seek) {
        fputs(ENDING, trace.timeline);
        fflush(trace.timeline);
        is_closed = true;
    }
    funlockfile(trace.timeline);
}

static void open_trace(void) {
    trace.is_on = setting_is_on("PLICA_TRACE");
    if (!trace.is_on || means_on(setting("PLICA_TRACE")))
        return;
    trace.process = getpid();
    trace.timeline = fopen(setting("PLICA_TRACE"), "we");
    trace.error = trace.timeline ? 0 : errno;
    if (trace.error)
        return;
    struct stat facts;
    trace.can_seek = fstat(fileno(trace.timeline), &facts) == 0 && S_ISREG(facts.st_mode);
    fprintf(trace.timeline, "[{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"plica\"}}",
            trace.process);
    end_batch();
}

plica_status trace_start(bool *traced) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_trace);
    *traced = trace.is_on;
    return trace.error ? error_set(PLICA_ERROR_ARGUMENT, "cannot create the file that PLICA_TRACE names: %s",
                                   strerror(trace.error))
                       : PLICA_OK;
}

// ---- Measuring ----

// It takes a system call, which a recorder has no use for.
static int64_t processor_nanoseconds(void) {
    if (!trace.is_on)
        return 0;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void activity_resume(Activity *activity) {
    if (!activity->begin)
        *activity = (Activity){.thread = trace.is_on ? thread_id() : 0, .begin = clock_nanoseconds()};
    activity->processor_time -= processor_nanoseconds();
}

void activity_pause(Activity *activity) {
    activity->processor_time += processor_nanoseconds();
    activity->end = clock_nanoseconds();
}

static Activity total_activity(const Call *call, const Activity *activities) {
    Activity total = {.begin = INT64_MAX};
    for (const Activity *own = activities; own < activities + call->worker_count; own++)
        if (own->begin)
            total = (Activity){smaller(total.begin, own->begin), larger(total.end, own->end),
                               total.processor_time + own->processor_time};
    return total;
}

static int active_threads(const Call *call, const Activity *activities) {
    int count = 0;
    for (int worker = 0; worker < call->worker_count; worker++)
        count += activities[worker].begin != 0;
    return count;
}

static void clear_activities(const Call *call, Activity *activities) {
    memset(activities, 0, sizeof(Activity) * (size_t)call->worker_count);
}

// ---- Writing ----

typedef struct Decimal {
    char text[32];
} Decimal;

// "%f" would follow the host's locale.
static Decimal thousandths(int64_t count) {
    Decimal decimal;
    snprintf(decimal.text, sizeof decimal.text, "%" PRId64 ".%03d", count / 1000, (int)(count % 1000));
    return decimal;
}

typedef struct Label {
    const char *function, *file;
    int line;
    char work[2 * sizeof(KernelName) + 32];
} Label;

static Label label_of(const Call *call, const Kernel *kernel) {
    Site site = kernel->node->site;
    return (Label){call->plan->function->signature.name, site.source ? site.source->name : "",
                   site.source ? site_line(site) : 0};
}

static void print_line(const Label *label, Activity total, double bytes) {
    int64_t wall = larger(total.end - total.begin, 1);
    fprintf(stderr, "plica: %s:%d: %s %s: %s us wall, %s us CPU, %s GB/s\n", label->file, label->line, label->function,
            label->work, thousandths(wall).text, thousandths(total.processor_time).text,
            thousandths((int64_t)(1000 * bytes / (double)wall)).text);
}

static void write_escaped(FILE *out, const char *text) {
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
        fprintf(out, *byte < ' ' || *byte == '"' || *byte == '\\' ? "\\u%04x" : "%c", *byte);
}

static void write_event(FILE *out, const Label *label, const Activity *activity, int worker) {
    fprintf(out, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":%s,\"dur\":%s,\"name\":\"", trace.process,
            activity->thread, thousandths(activity->begin).text, thousandths(activity->end - activity->begin).text);
    write_escaped(out, label->function);
    fprintf(out, " %s\",\"args\":{\"worker\":%d,\"cpu_us\":%s,\"line\":%d,\"file\":\"", label->work, worker,
            thousandths(activity->processor_time).text, label->line);
    write_escaped(out, label->file);
    fputs("\"}}", out);
}

static void write_events(const Call *call, const Label *label, const Activity *activities) {
    flockfile(trace.timeline);
    for (int worker = 0; worker < call->worker_count && !is_closed; worker++)
        if (activities[worker].begin)
            write_event(trace.timeline, label, &activities[worker], worker);
    end_batch();
    funlockfile(trace.timeline);
}

// The child of a fork() leaves its parent's timeline alone.
static void report(const Call *call, const Label *label, const Activity *activities, double bytes) {
    if (!trace.timeline)
        print_line(label, total_activity(call, activities), bytes);
    else if (trace.process == getpid())
        write_events(call, label, activities);
}

// A recorder's engine is traced even when there is no trace.
static bool is_written(const Call *call) {
    return trace.is_on || !call->engine->records;
}

void trace_kernel(const Call *call, const Kernel *kernel, Activity *activities) {
    int threads = active_threads(call, activities);
    if (threads && is_written(call)) {
        Label label = label_of(call, kernel);
        snprintf(label.work, sizeof label.work, "%s", kernel_name(kernel).text);
        report(call, &label, activities, kernel_bytes(call, kernel));
    }
    if (threads && call->engine->records)
        record_launch(call, kernel, total_activity(call, activities), threads);
    clear_activities(call, activities);
}

void trace_stages(const Call *call, const Pipeline *pipeline, Range ran, const char *order, double bytes) {
    int threads = active_threads(call, call->activities);
    if (threads && is_written(call)) {
        const Kernel *first = pipeline->stages.items[ran.low].kernel, *last = pipeline->stages.items[ran.high].kernel;
        Label label = label_of(call, first);
        snprintf(label.work, sizeof label.work, "%s%s%s in %s", kernel_name(first).text, first == last ? "" : " to ",
                 first == last ? "" : kernel_name(last).text, order);
        report(call, &label, call->activities, bytes);
    }
    if (threads && call->engine->records)
        record_stages(call, pipeline, order, total_activity(call, call->activities), threads, bytes);
    clear_activities(call, call->activities);
}
