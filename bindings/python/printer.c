// Carries the lines of `print` to a Python callable. They wait in a list for the thread that made the call, so that no
// worker ever needs the GIL, and the callable may do anything.
#include "extension.h"

#include <pthread.h>

typedef struct Line {
    struct Line *next;
    char text[];
} Line;

struct Printer {
    PyObject *callable;
    pthread_mutex_t lock; // guards the list
    Line *first, **end;
};

Printer *new_printer(PyObject *callable) {
    Printer *printer = PyMem_Malloc(sizeof *printer);
    if (printer)
        *printer = (Printer){callable, PTHREAD_MUTEX_INITIALIZER, NULL, &printer->first};
    else
        PyErr_NoMemory();
    return printer;
}

// Without memory for it, a line goes where it would with no printer.
void keep_line(void *user, const char *text) {
    Printer *printer = user;
    Line *line = calloc(1, sizeof *line + strlen(text) + 1);
    if (!line) {
        fprintf(stderr, "%s\n", text);
        return;
    }
    memcpy(line->text, text, strlen(text) + 1);
    pthread_mutex_lock(&printer->lock);
    *printer->end = line;
    printer->end = &line->next;
    pthread_mutex_unlock(&printer->lock);
}

static Line *take_lines(Printer *printer) {
    pthread_mutex_lock(&printer->lock);
    Line *lines = printer->first;
    printer->first = NULL;
    printer->end = &printer->first;
    pthread_mutex_unlock(&printer->lock);
    return lines;
}

// A line that was cut short may end within a character.
static void give_line(PyObject *callable, const char *text) {
    PyObject *line = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    Py_XDECREF(line ? PyObject_CallOneArg(callable, line) : NULL);
    Py_XDECREF(line);
}

bool pass_on_lines(Printer *printer) {
    for (Line *line = printer ? take_lines(printer) : NULL, *next; line; line = next) {
        if (!PyErr_Occurred())
            give_line(printer->callable, line->text);
        next = line->next;
        free(line);
    }
    return !PyErr_Occurred();
}
