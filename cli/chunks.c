// While one chunk computes, the tool saves the results of the one before and reads the one after.
#include "cli/chunks.h"

#include "cli/array.h"
#include "cli/print.h"
#include "cli/report.h"
#include "cli/save.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct Chunk {
    plica_array *arguments, *results;
} Chunk;

typedef struct Run {
    const Call *call;
    const Options *options;
    int argument_count, result_count;
    plica_part *result_parts;
    plica_stream *stream;
    Reader *readers; // by argument
    int64_t rows;    // of the longest file
    Chunk chunks[2];
    int percent_shown; // or -1
} Run;

static void show_progress(Run *run, int64_t done) {
    static const char FULL[] = "########################################";
    int width = sizeof FULL - 1, percent = run->rows ? (int)(100.0 * (double)done / (double)run->rows) : 100;
    if (percent == run->percent_shown || !isatty(STDERR_FILENO))
        return;
    // The cursor goes back to the start, so that a message takes the bar's place.
    fprintf(stderr, "[%-*.*s] %3d%%\r", width, percent * width / 100, FULL, percent);
    run->percent_shown = percent;
}

static void hide_progress(Run *run) {
    if (run->percent_shown >= 0)
        fputs("\033[K", stderr);
    run->percent_shown = -1;
}

// ---- Opening ----

static bool open_stream(Run *run) {
    const Call *call = run->call;
    if (!succeeded(plica_stream_parts(call->function, call->parts, run->result_parts)))
        return false;
    for (int i = 0; i < run->result_count; i++) {
        if (run->result_parts[i] != PLICA_BLOCK)
            continue;
        if (!run->options->outputs.count)
            return fail("with --chunk, '%s' comes in pieces; save it with -o", call->signature->results[i].name);
        if (run->rows > run->options->chunk && !save_allows_pieces(i))
            return false;
    }
    return succeeded(plica_stream_open(call->function, call->parts, run->result_parts, &run->stream));
}

static bool open_file(Run *run, int index) {
    if (!reader_open(&run->readers[index], run->call->words[index], field_of(&run->call->signature->parameters[index])))
        return false;
    plica_array most = run->readers[index].header.array;
    run->rows = most.shape[0] > run->rows ? most.shape[0] : run->rows;
    most.shape[0] = most.shape[0] < run->options->chunk ? most.shape[0] : run->options->chunk;
    for (int side = 0; side < 2; side++)
        run->chunks[side].arguments[index].data = allocate(element_count(&most), plica_type_size(most.type));
    return true;
}

static bool open_files(Run *run) {
    int opened = 0;
    for (int i = 0; i < run->argument_count; i++)
        if (run->call->parts[i] == PLICA_BLOCK && (opened++, !open_file(run, i)))
            return false;
    return opened || fail("--chunk needs an array that is a .npy file");
}

static Chunk new_chunk(const Run *run) {
    Chunk chunk = {allocate(run->argument_count, sizeof(plica_array)),
                   allocate(run->result_count, sizeof(plica_array))};
    for (int i = 0; i < run->argument_count; i++)
        chunk.arguments[i] = run->call->arguments[i];
    for (int i = 0; i < run->result_count; i++)
        chunk.results[i].flags = PLICA_ALLOCATE;
    return chunk;
}

// ---- Running ----

static bool read_chunk(const Run *run, Chunk chunk) {
    for (int i = 0; i < run->argument_count; i++)
        if (run->readers[i].file && !reader_next(&run->readers[i], run->options->chunk, &chunk.arguments[i]))
            return false;
    return true;
}

static bool save_part(const Run *run, plica_part part, const plica_array *results) {
    for (int i = 0; i < run->options->outputs.count; i++)
        if (run->result_parts[i] == part && !save_rows(i, &results[i]))
            return false;
    return true;
}

static bool run_chunk(const Run *run, int64_t number) {
    Chunk own = run->chunks[number % 2], other = run->chunks[!(number % 2)];
    return succeeded(
               plica_stream_submit(run->stream, own.arguments, run->argument_count, own.results, run->result_count)) &&
           (!number || save_part(run, PLICA_BLOCK, other.results)) && read_chunk(run, other) &&
           succeeded(plica_stream_wait(run->stream));
}

// An empty file is one empty chunk, which gives the block results their shapes.
static bool run_chunks(Run *run) {
    int64_t count = run->rows ? (run->rows - 1) / run->options->chunk + 1 : 1;
    bool going = read_chunk(run, run->chunks[0]);
    for (int64_t number = 0; number < count && going; number++) {
        show_progress(run, number * run->options->chunk);
        going = run_chunk(run, number);
    }
    hide_progress(run);
    return going && save_part(run, PLICA_BLOCK, run->chunks[(count - 1) % 2].results);
}

static bool finish(const Run *run) {
    plica_array *results = run->call->results;
    bool going = succeeded(plica_stream_finish(run->stream, run->chunks[0].arguments, run->argument_count, results,
                                               run->result_count)) &&
                 save_part(run, PLICA_WHOLE, results) &&
                 (!plica_stream_holds_rows(run->stream) || save_part(run, PLICA_BLOCK, results));
    for (int i = 0; i < run->result_count && going; i++)
        if (run->options->outputs.count)
            going = save_close(i);
        else
            print_array(&results[i]);
    return going;
}

// ---- Closing ----

static void free_chunk(const Run *run, Chunk chunk) {
    for (int i = 0; i < run->argument_count; i++)
        if (run->call->parts[i] == PLICA_BLOCK)
            free(chunk.arguments[i].data);
    for (int i = 0; i < run->result_count; i++)
        plica_array_release(&chunk.results[i]);
    free(chunk.arguments);
    free(chunk.results);
}

static void end_run(const Run *run) {
    plica_stream_close(run->stream);
    for (int i = 0; i < run->argument_count; i++)
        if (run->readers[i].file)
            fclose(run->readers[i].file);
    free_chunk(run, run->chunks[0]);
    free_chunk(run, run->chunks[1]);
    free(run->readers);
    free(run->result_parts);
}

bool run_in_chunks(Call *call, const Options *options) {
    Run run = {call, options, call->signature->parameter_count, call->signature->result_count, .percent_shown = -1};
    run.result_parts = allocate(run.result_count, sizeof *run.result_parts);
    run.readers = allocate(run.argument_count, sizeof *run.readers);
    run.chunks[0] = new_chunk(&run);
    run.chunks[1] = new_chunk(&run);
    bool done = open_files(&run) && open_stream(&run) && run_chunks(&run) && finish(&run);
    end_run(&run);
    return done;
}
