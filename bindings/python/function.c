// plica.Function: an export as a Python callable.
#include "extension.h"

#include <stddef.h>

typedef struct Function {
    PyVarObject head;
    vectorcallfunc vectorcall;
    PyObject *program;
    const plica_function *function;
    const plica_signature *signature;
    Precedent precedent;
    double extents[];
} Function;

// One call's arguments and then its results.
typedef struct Frame {
    const plica_signature *signature;
    PyObject *out; // None, one result's, or a tuple with an item for each
    plica_array *views;
    Holder *holders;
} Frame;

// ---- Calling ----

static bool check_counts(const plica_signature *signature, Py_ssize_t arguments, PyObject *out) {
    Py_ssize_t outs = out == Py_None ? signature->result_count : PyTuple_Check(out) ? PyTuple_GET_SIZE(out) : 1;
    if (arguments != signature->parameter_count)
        PyErr_Format(PyExc_TypeError, "%s() takes %d argument%s, but got %zd", signature->name,
                     signature->parameter_count, signature->parameter_count == 1 ? "" : "s", arguments);
    else if (outs != signature->result_count)
        PyErr_Format(PyExc_TypeError, "%s() has %d result%s, but `out` has %zd", signature->name,
                     signature->result_count, signature->result_count == 1 ? "" : "s", outs);
    return arguments == signature->parameter_count && outs == signature->result_count;
}

// Borrowed.
static PyObject *find_out(const plica_signature *signature, PyObject *keywords, PyObject *const *values) {
    if (!keywords || !PyTuple_GET_SIZE(keywords))
        return Py_None;
    if (PyTuple_GET_SIZE(keywords) == 1 && !PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(keywords, 0), "out"))
        return values[0];
    return PyErr_Format(PyExc_TypeError, "%s() takes its arguments by position, and no keyword but `out`",
                        signature->name);
}

static PyObject *out_for(Frame frame, int result) {
    return PyTuple_Check(frame.out) ? PyTuple_GET_ITEM(frame.out, result) : frame.out;
}

static bool view_all(Frame frame, PyObject *const *arguments) {
    int first = frame.signature->parameter_count;
    bool on_device = false;
    for (int at = 0; at < first; at++) {
        if (!view_argument(arguments[at], &frame.signature->parameters[at], &frame.views[at], &frame.holders[at]))
            return false;
        on_device |= frame.holders[at].tensor != NULL;
    }
    for (int at = 0; at < frame.signature->result_count; at++)
        if (!view_result(out_for(frame, at), &frame.signature->results[at], on_device, &frame.views[first + at],
                         &frame.holders[first + at]))
            return false;
    return true;
}

static PyObject *result_at(Frame frame, int result) {
    int at = frame.signature->parameter_count + result;
    return take_result(out_for(frame, result), &frame.signature->results[result], &frame.views[at], &frame.holders[at]);
}

static PyObject *results_of(Frame frame) {
    int count = frame.signature->result_count;
    if (count < 2)
        return count ? result_at(frame, 0) : Py_NewRef(Py_None);
    PyObject *results = PyTuple_New(count);
    for (int at = 0; results && at < count; at++) {
        PyObject *result = result_at(frame, at);
        if (!result || PyTuple_SetItem(results, at, result))
            Py_CLEAR(results);
    }
    return results;
}

static PyObject *call_with(const Function *self, const plica_function *function, Precedent *precedent,
                           PyObject *const *arguments, PyObject *out) {
    int count = self->signature->parameter_count + self->signature->result_count;
    plica_array views[count + 1];
    Holder holders[count + 1];
    for (int at = 0; at < count; at++) {
        views[at].flags = 0;
        holders[at] = (Holder){0};
    }
    Frame frame = {self->signature, out, views, holders};
    bool done = view_all(frame, arguments) && run_function(function, views, precedent);
    PyObject *results = done ? results_of(frame) : NULL;
    for (int at = 0; at < count; at++) {
        plica_array_release(&views[at]);
        Py_XDECREF(holders[at].array);
        Py_XDECREF(holders[at].tensor);
    }
    return results;
}

static PyObject *call(PyObject *object, PyObject *const *arguments, size_t flagged_count, PyObject *keywords) {
    Function *self = (Function *)object;
    Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
    PyObject *out = find_out(self->signature, keywords, keywords ? arguments + count : NULL);
    return out && check_counts(self->signature, count, out)
               ? call_with(self, self->function, &self->precedent, arguments, out)
               : NULL;
}

// ---- Explaining ----

static PyObject *list_function(const plica_function *function, plica_listing kind) {
    char *text;
    if (!succeeded(plica_explain(function, kind, &text)))
        return NULL;
    PyObject *listing = PyUnicode_FromString(text);
    free(text);
    return listing;
}

// With no precedent the call is watched, so it runs once and Ctrl-C can stop it.
static PyObject *list_call(const Function *self, PyObject *const *arguments, Py_ssize_t count, PyObject *keywords,
                           plica_listing kind) {
    PyObject *out = find_out(self->signature, keywords, keywords ? arguments + count : NULL);
    plica_function *recorder;
    if (!out || !check_counts(self->signature, count, out) ||
        !succeeded(plica_recorder_create(self->function, &recorder)))
        return NULL;
    double extents[count + 1];
    PyObject *results = call_with(self, recorder, &(Precedent){.extents = extents}, arguments, out);
    PyObject *listing = results ? list_function(recorder, kind) : NULL;
    Py_XDECREF(results);
    plica_recorder_free(recorder);
    return listing;
}

static PyObject *explain(PyObject *object, PyObject *const *arguments, Py_ssize_t count, PyObject *keywords) {
    const Function *self = (Function *)object;
    return count || keywords ? list_call(self, arguments, count, keywords, PLICA_STEPS)
                             : list_function(self->function, PLICA_PLAN);
}

static PyObject *profile(PyObject *object, PyObject *const *arguments, Py_ssize_t count, PyObject *keywords) {
    return list_call((Function *)object, arguments, count, keywords, PLICA_PROFILE);
}

// ---- The type ----

static PyObject *describe(PyObject *object) {
    return PyUnicode_FromFormat("<plica function %s>", ((Function *)object)->signature->name);
}

static void destroy(PyObject *object) {
    Py_DECREF(((Function *)object)->program);
    Py_TYPE(object)->tp_free(object);
}

static PyMethodDef methods[] = {
    {"explain", (PyCFunction)(void (*)(void))explain, METH_FASTCALL | METH_KEYWORDS,
     "The fused plan, as text. Given arguments, it makes the call and describes what ran."},
    {"profile", (PyCFunction)(void (*)(void))profile, METH_FASTCALL | METH_KEYWORDS,
     "Makes the call, and gives its time, launches and bytes by source line, as text."},
    {0},
};

// clang-format off
PyTypeObject function_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "plica.Function",
    .tp_doc = "An export of a program. Call it as f(*arguments, out=None).",
    .tp_basicsize = sizeof(Function),
    .tp_itemsize = sizeof(double),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_vectorcall_offset = offsetof(Function, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_repr = describe,
    .tp_dealloc = destroy,
    .tp_methods = methods,
};
// clang-format on

PyObject *new_function(PyObject *program, const plica_function *function) {
    const plica_signature *signature = plica_function_signature(function);
    Function *self = PyObject_NewVar(Function, &function_type, signature->parameter_count);
    if (self)
        *self = (Function){self->head, call, Py_NewRef(program), function, signature, {.extents = self->extents}};
    return (PyObject *)self;
}
