// The other end is bench/python/serve.py. It says "ready", and then reads lines of these kinds:
//
//     pose WORKLOAD INPUTS RESULTS   followed for each array by a line "TYPE SIZE...", and an input's bytes
//     time SECONDS                   answered by "BEST FIRST ENTRY", and for each result a line "COUNT" and its bytes
#include "bench/python.h"

#include "bench/memory.h"
#include "bench/process.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_MISSING = 3, PIPE_BYTES = 1 << 20, LINE_SIZE = 160 };

typedef struct Server {
    pid_t process;
    FILE *requests, *replies;
    const Workload *workload;
} Server;

static Server servers[CONTESTANT_COUNT];

// ---- The process ----

static void open_pipe(int ends[2]) {
    if (pipe2(ends, O_CLOEXEC) != 0)
        err(EXIT_FAILURE, "cannot make a pipe");
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
}

static void become_python(const char *module, int requests, int replies) {
    static const char python[] = BUILD_FOLDER "/bench/venv/bin/python";
    dup2(requests, STDIN_FILENO);
    dup2(replies, STDOUT_FILENO);
    free_openblas();
    execl(python, python, "bench/python/serve.py", module, NULL);
    _exit(EXIT_MISSING);
}

// Gives its exit status.
static int end_server(Server *server) {
    int status = 0;
    kill(server->process, SIGKILL);
    waitpid(server->process, &status, 0);
    fclose(server->requests);
    fclose(server->replies);
    *server = (Server){0};
    return WEXITSTATUS(status);
}

static bool start_server(Server *server, const char *module) {
    int requests[2], replies[2];
    open_pipe(requests);
    open_pipe(replies);
    pid_t process = fork_dependent();
    if (process == 0)
        become_python(module, requests[0], replies[1]);
    close(requests[0]);
    close(replies[1]);
    *server = (Server){process, fdopen(requests[1], "w"), fdopen(replies[0], "r")};
    char line[LINE_SIZE];
    return fgets(line, sizeof line, server->replies);
}

// ---- The exchange ----

static void send_array(FILE *requests, const plica_array *array, bool filled) {
    fputs(plica_type_name(array->type), requests);
    for (int axis = 0; axis < array->rank; axis++)
        fprintf(requests, " %" PRId64, array->rank == 1 ? array->capacity : array->shape[axis]);
    fputc('\n', requests);
    if (filled)
        fwrite(array->data, plica_type_size(array->type), array->capacity, requests);
}

static void send_problem(FILE *requests, const char *workload, const Problem *problem) {
    fprintf(requests, "pose %s %d %d\n", workload, problem->input_count, problem->result_count);
    for (int i = 0; i < problem->input_count; i++)
        send_array(requests, &problem->inputs[i], true);
    for (int i = 0; i < problem->result_count; i++)
        send_array(requests, &problem->answers[i], false);
}

static bool receive_times(FILE *replies, Score *score) {
    char line[LINE_SIZE];
    score->entries.count = 1;
    return fgets(line, sizeof line, replies) &&
           sscanf(line, "%lf %lf %63[^\n]", &score->best, &score->first_result, score->entries.items[0].name) == 3;
}

static bool receive_result(FILE *replies, plica_array *result) {
    char line[LINE_SIZE];
    int64_t count = fgets(line, sizeof line, replies) ? strtoll(line, NULL, 10) : -1;
    if (result->rank == 1)
        result->shape[0] = count;
    return count >= 0 && count <= result->capacity &&
           fread(result->data, plica_type_size(result->type), count, replies) == (size_t)count;
}

// NULL if they are right. They go to a copy of the problem, so that later forks have no pages of them to copy.
static const char *receive_results(FILE *replies, Problem copy) {
    problem_spoil_results(&copy);
    bool whole = true;
    for (int i = 0; i < copy.result_count && whole; i++)
        whole = receive_result(replies, &copy.results[i]);
    const char *mistake = whole ? problem_mistake(&copy, true) : "its results are cut short or too long";
    for (int i = 0; i < copy.result_count; i++)
        memory_free(copy.results[i].data);
    return mistake;
}

static const char *exchange(const Server *server, const Problem *problem, Score *score, double seconds) {
    kill(server->process, SIGCONT);
    if (score->best == 0)
        send_problem(server->requests, server->workload->name, problem);
    fprintf(server->requests, "time %g\n", seconds);
    fflush(server->requests);
    const char *mistake =
        receive_times(server->replies, score) ? receive_results(server->replies, *problem) : "it ended";
    kill(server->process, SIGSTOP);
    score->entry_best[0] = score->best;
    return mistake;
}

// JAX starts afresh for each workload, since its first result is compared with that of Plica in a new process.
static bool find_server(Race *race, int index) {
    Server *server = &servers[index];
    if (server->process && (index != JAX || server->workload == race->workload))
        return true;
    if (server->process)
        end_server(server);
    if (start_server(server, contestants[index].runtime))
        return true;
    race->scores[index].standing = end_server(server) == EXIT_MISSING ? SKIPPED : FAILED;
    return false;
}

void python_take_turn(Race *race, int index, const Problem *problem, double seconds) {
    if (!find_server(race, index))
        return;
    servers[index].workload = race->workload;
    void (*on_broken_pipe)(int) = signal(SIGPIPE, SIG_IGN);
    const char *mistake = exchange(&servers[index], problem, &race->scores[index], seconds);
    if (mistake) {
        warnx("%s failed on %s: %s", contestants[index].name, race->workload->name, mistake);
        race->scores[index].standing = FAILED;
        end_server(&servers[index]);
    }
    signal(SIGPIPE, on_broken_pipe);
}
