#include "tests/support/cases.h"

#include "tests/support/notation.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

// ---- Reading ----

// Some lines of a file.
typedef struct Passage {
    const char *path;
    int line;
    const char *text;
} Passage;

static const char *after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

// Removes and returns what comes before `separator`, or everything if there is none. Drops the separator.
static Passage cut(Passage *rest, const char *separator) {
    const char *found = strstr(rest->text, separator);
    size_t length = found ? (size_t)(found - rest->text) : strlen(rest->text);
    Passage first = {rest->path, rest->line, arena_copy(&test_arena, rest->text, length)};
    for (const char *end = rest->text + length + (found ? strlen(separator) : 0); rest->text < end; rest->text++)
        rest->line += *rest->text == '\n';
    return first;
}

static Trial *latest_trial(Case *c, int line) {
    if (!c->trials.count)
        PUSH(&test_arena, c->trials, (Trial){.line = line});
    return &c->trials.items[c->trials.count - 1];
}

static void read_comment(Case *c, Passage comment) {
    const char *rest;
    if ((rest = after(comment.text, "// in:")))
        PUSH(&test_arena, c->trials, ((Trial){.line = comment.line, .in = rest}));
    else if ((rest = after(comment.text, "// out:")))
        latest_trial(c, comment.line)->out = rest;
    else if ((rest = after(comment.text, "// error: ")))
        latest_trial(c, comment.line)->error = rest;
    else if ((rest = after(comment.text, "// at: ")))
        latest_trial(c, comment.line)->at = rest;
    else if ((rest = after(comment.text, "// message: ")))
        PUSH(&test_arena, latest_trial(c, comment.line)->messages, rest);
    else if (after(comment.text, "// huge:"))
        c->huge = true;
    else if (after(comment.text, "// cpu only:"))
        c->cpu_only = true;
}

static const char *case_name(Passage program) {
    const char *export = strstr(program.text, "export fn ");
    const char *name = export ? after(export, "export fn ") : "";
    return FORMAT("%s:%d %.*s", program.path, program.line, (int)strcspn(name, "( \n"), name);
}

static void read_case(Cases *cases, Passage rest) {
    Case c = {0};
    while (*rest.text) {
        Passage program = rest, line = cut(&rest, "\n");
        if (!c.text && *line.text && !after(line.text, "//")) {
            c.text = program.text;
            c.name = case_name(program);
        }
        read_comment(&c, line);
    }
    if (c.text)
        PUSH(&test_arena, *cases, c);
}

static void read_paragraphs(Cases *cases, Passage rest) {
    while (*rest.text)
        read_case(cases, cut(&rest, "\n\n"));
}

static void read_blocks(Cases *cases, Passage rest) {
    for (cut(&rest, "```plica\n"); *rest.text; cut(&rest, "```plica\n")) {
        Passage block = cut(&rest, "```");
        bool has_expectations = strstr(block.text, "// out:") || strstr(block.text, "// error:");
        (has_expectations ? read_paragraphs : read_case)(cases, block);
    }
}

static void read_files(Cases *cases, const char *pattern, void (*read)(Cases *, Passage)) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        read(cases, (Passage){FORMAT("%s", found.gl_pathv[i]), 1, read_test_file(found.gl_pathv[i])});
    globfree(&found);
}

Cases read_cases(void) {
    Cases cases = {0};
    read_files(&cases, "tests/cases/*.plica", read_paragraphs);
    read_files(&cases, "README.md", read_blocks);
    read_files(&cases, "docs/*.md", read_blocks);
    return cases;
}

void read_arguments(const Trial *trial, const plica_signature *signature, Fenced *args) {
    read_values(trial->in ? trial->in : "", signature->parameters, signature->parameter_count, args, NULL);
}

// ---- Judging ----

// As cases spell them. The interpreter's tests link without the public entry points.
static const char *const status_names[] = {"OK",     "COMPILE", "ARGUMENT", "SHAPE",  "INDEX",     "DIVIDE",  "ASSERT",
                                           "MEMORY", "LIMIT",   "EXTERN",   "DEVICE", "CANCELLED", "INTERNAL"};

static const char *line_of(const char *text, int number) {
    Passage rest = {.line = 1, .text = text};
    while (rest.line < number && *rest.text)
        cut(&rest, "\n");
    return cut(&rest, "\n").text;
}

// Whether the message quotes the case's own line, and not the prelude's, with a caret under the column that it names.
static bool points_into(const Case *c, const char *message, int line, int column) {
    const char *source = line_of(c->text, line), *quoted = line_of(message, 2), *marks = line_of(message, 3);
    int indent = (int)strspn(marks, " \t"), hidden = column - 1 - indent;
    return marks[indent] == '^' && hidden >= 0 && hidden <= (int)strlen(source) && after(source + hidden, quoted);
}

static const char *position_problem(const Case *c, const Trial *trial, const char *message) {
    int line, column;
    if (sscanf(message, "%*[^:]:%d:%d: ", &line, &column) != 2 || !points_into(c, message, line, column))
        return "the message should point into the program";
    if (trial->at && !after(FORMAT("%d:%d:", line, column), FORMAT("%s:", trial->at)))
        return FORMAT("the message should point at %s", trial->at);
    return NULL;
}

static const char *error_problem(const Case *c, const Trial *trial, plica_status status) {
    const char *message = error_message();
    if (!trial->error || strcmp(trial->error, status_names[status]) != 0)
        return FORMAT("expected %s, not %s", trial->error ? trial->error : "success", status_names[status]);
    EACH (part, trial->messages)
        if (!strstr(message, part))
            return FORMAT("the message should contain `%s`", part);
    bool has_position = status != PLICA_ERROR_MEMORY && status != PLICA_ERROR_LIMIT;
    return has_position ? position_problem(c, trial, message) : NULL;
}

static const char *results_problem(const Trial *trial, const plica_signature *signature, const Fenced *results) {
    if (!trial->out)
        return trial->error ? FORMAT("expected %s, not success", trial->error) : "the trial expects nothing";
    Fenced expected = {0};
    double tolerances[MAX_FENCED];
    read_values(trial->out, signature->results, signature->result_count + signature->inout_count, &expected,
                tolerances);
    const char *problem = NULL;
    for (int i = 0; i < expected.count && !problem; i++)
        if ((problem = array_difference(&expected.items[i], &results->items[i], tolerances[i])))
            problem = FORMAT("result %d: %s", i, problem);
    fenced_free(&expected);
    return problem;
}

void expect_outcome(const Case *c, const Trial *trial, const plica_signature *signature, plica_status status,
                    const Fenced *results, const char *how) {
    const char *problem = status ? error_problem(c, trial, status) : results_problem(trial, signature, results);
    REQUIRE(!problem, "line %d, %s: %s%s%s", trial->line, how, problem, status ? "\n" : "",
            status ? error_message() : "");
}

bool expect_compilation(const Case *c, plica_status status, const char *how) {
    REQUIRE(c->trials.count || status == PLICA_OK, "%s: it should compile\n%s", how, error_message());
    EACH (trial, c->trials) {
        if (status != PLICA_OK)
            expect_outcome(c, &trial, NULL, status, NULL, how);
        else
            REQUIRE(trial.in || trial.out, "line %d, %s: it should not compile", trial.line, how);
    }
    return status == PLICA_OK && c->trials.count > 0;
}
