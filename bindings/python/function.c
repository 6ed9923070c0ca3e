// plica.Function: an export as a Python callable.
#include "extension.h"

#include <stddef.h>

typedef struct Function {
    PyVarObject head;
    vectorcallfunc vectorcall;
    PyObject *owner, *recipe, *keywords;
    PyObject *spreader; // None, or what turns a structured array into its fields
    const plica_function *function;
    const plica_signature *signature;
    Printer *printer;    // NULL unless it prints to a Python callable
    plica_callback *run; // plica_mpi_call(), if this stands for a job
    void *job;
    bool has_run; // the latest call has got as far as the job
    Precedent precedent;
    _Atomic double extents[];
} Function;

// One call's arguments and then its results.
typedef struct Frame {
    const plica_signature *signature;
    PyObject *out; // None, one result's, or a tuple with an item for each
    plica_array *views;
    Holder *holders;
} Frame;

// ---- Calling ----

static bool check_out(const plica_signature *signature, PyObject *out) {
    Py_ssize_t outs = out == Py_None ? signature->result_count : PyTuple_Check(out) ? PyTuple_GET_SIZE(out) : 1;
    if (outs != signature->result_count)
        PyErr_Format(PyExc_TypeError, "%s() has %d result%s, but `out` has %zd", signature->name,
                     signature->result_count, signature->result_count == 1 ? "" : "s", outs);
    return outs == signature->result_count;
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

// MPI must be called on this thread, and one rank cannot be interrupted alone.
static bool run_job(Function *self, plica_array *views) {
    int first = self->signature->parameter_count;
    self->has_run = true;
    PyThreadState *thread = PyEval_SaveThread();
    plica_status status =
        self->run(self->job, views, views ? first : -1, views ? views + first : NULL, self->signature->result_count);
    PyEval_RestoreThread(thread);
    return pass_on_lines(self->printer) && views && succeeded(status);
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
    bool done = view_all(frame, arguments) && (self->run ? run_job((Function *)self, views)
                                                         : run_function(function, views, precedent, self->printer));
    PyObject *results = done ? results_of(frame) : NULL;
    for (int at = 0; at < count; at++) {
        plica_array_release(&views[at]);
        Py_XDECREF(holders[at].array);
        Py_XDECREF(holders[at].tensor);
    }
    return results;
}

static PyObject *order_and_call(const Function *self, const plica_function *function, Precedent *precedent,
                                Arguments given) {
    PyObject *ordered[self->signature->parameter_count + 1], *out;
    return order_arguments(self->signature, self->keywords, given, ordered, &out) && check_out(self->signature, out)
               ? call_with(self, function, precedent, ordered, out)
               : NULL;
}

static bool needs_spreading(const Function *self, Arguments given) {
    return self->spreader != Py_None && has_records(given);
}

static PyObject *spread_and_call(const Function *self, const plica_function *function, Precedent *precedent,
                                 Arguments given) {
    if (!needs_spreading(self, given))
        return order_and_call(self, function, precedent, given);
    PyObject *spread = PyObject_Vectorcall(self->spreader, given.values, (size_t)given.positional_count, given.names);
    if (!spread)
        return NULL;
    PyObject *values = PyTuple_GET_ITEM(spread, 0), *names = PyTuple_GET_ITEM(spread, 1);
    given = (Arguments){&PyTuple_GET_ITEM(values, 0), PyTuple_GET_SIZE(values) - PyTuple_GET_SIZE(names), names};
    PyObject *results = order_and_call(self, function, precedent, given);
    Py_DECREF(spread);
    return results;
}

static PyObject *call(PyObject *object, PyObject *const *arguments, size_t flagged_count, PyObject *names) {
    Function *self = (Function *)object;
    Arguments given = {arguments, PyVectorcall_NARGS(flagged_count), names};
    return !names && given.positional_count == self->signature->parameter_count && !needs_spreading(self, given)
               ? call_with(self, self->function, &self->precedent, arguments, Py_None)
               : spread_and_call(self, self->function, &self->precedent, given);
}

// ---- Across ranks, for plica.mpi ----

// A rank whose arguments are refused must still tell the others.
static PyObject *call_job(PyObject *object, PyObject *const *arguments, size_t flagged_count, PyObject *names) {
    Function *self = (Function *)object;
    self->has_run = false;
    PyObject *results = call(object, arguments, flagged_count, names);
    if (!self->has_run)
        run_job(self, NULL);
    return results;
}

static PyObject *through_job(PyObject *object, PyObject *arguments) {
    const Function *self = (Function *)object;
    unsigned long long run, job;
    if (!PyArg_ParseTuple(arguments, "KK", &run, &job))
        return NULL;
    Function *copy = (Function *)new_function(self->owner, self->recipe, self->function);
    if (copy) {
        copy->vectorcall = call_job;
        copy->run = (plica_callback *)(uintptr_t)run;
        copy->job = (void *)(uintptr_t)job;
    }
    return (PyObject *)copy;
}

static PyObject *names_of(const plica_parameter *parameters, int count) {
    PyObject *list = PyList_New(count);
    for (int at = 0; list && at < count; at++) {
        PyObject *item = Py_BuildValue("si", parameters[at].name, parameters[at].rank);
        if (!item || PyList_SetItem(list, at, item))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *give_interface(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    const Function *self = (Function *)object;
    const plica_signature *signature = self->signature;
    return Py_BuildValue("NNN", PyLong_FromVoidPtr((void *)self->function),
                         names_of(signature->parameters, signature->parameter_count),
                         names_of(signature->results, signature->result_count));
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
static PyObject *list_call(const Function *self, Arguments given, plica_listing kind) {
    plica_function *recorder;
    if (!succeeded(plica_recorder_create(self->function, &recorder)))
        return NULL;
    _Atomic double extents[self->signature->parameter_count + 1];
    PyObject *results = spread_and_call(self, recorder, &(Precedent){.extents = extents}, given);
    PyObject *listing = results ? list_function(recorder, kind) : NULL;
    Py_XDECREF(results);
    plica_recorder_free(recorder);
    return listing;
}

static PyObject *explain(PyObject *object, PyObject *const *arguments, Py_ssize_t count, PyObject *keywords) {
    const Function *self = (Function *)object;
    return count || keywords ? list_call(self, (Arguments){arguments, count, keywords}, PLICA_STEPS)
                             : list_function(self->function, PLICA_PLAN);
}

static PyObject *profile(PyObject *object, PyObject *const *arguments, Py_ssize_t count, PyObject *keywords) {
    return list_call((Function *)object, (Arguments){arguments, count, keywords}, PLICA_PROFILE);
}

// ---- The type ----

static PyObject *describe(PyObject *object) {
    return PyUnicode_FromFormat("<plica function %s>", ((Function *)object)->signature->name);
}

static PyObject *give_name(PyObject *object, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(((Function *)object)->signature->name);
}

static PyObject *give_signature(PyObject *object, void *Py_UNUSED(closure)) {
    const Function *self = (Function *)object;
    return describe_signature(self->signature, self->keywords);
}

static PyObject *reduce(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    const Function *self = (Function *)object;
    return PyObject_CallMethod(self->recipe, "reduce_export", "s", self->signature->name);
}

// A function cannot be changed, so it is its own copy, as Python's are.
static PyObject *give_self(PyObject *object, PyObject *Py_UNUSED(memo)) {
    return Py_NewRef(object);
}

// The recipe's printer may lead back to the function.
static int traverse(PyObject *object, visitproc visit, void *state) {
    return visit(((Function *)object)->recipe, state);
}

static void destroy(PyObject *object) {
    Function *self = (Function *)object;
    PyObject_GC_UnTrack(object);
    Py_DECREF(self->owner);
    Py_DECREF(self->recipe);
    Py_DECREF(self->keywords);
    Py_DECREF(self->spreader);
    Py_TYPE(object)->tp_free(object);
}

static PyMethodDef methods[] = {
    {"explain", (PyCFunction)(void (*)(void))explain, METH_FASTCALL | METH_KEYWORDS,
     "The fused plan, as text. Given arguments, it makes the call and describes what ran."},
    {"profile", (PyCFunction)(void (*)(void))profile, METH_FASTCALL | METH_KEYWORDS,
     "Makes the call, and gives its time, launches and bytes by source line, as text."},
    {"_through", through_job, METH_VARARGS},
    {"_interface", give_interface, METH_NOARGS},
    {"__reduce__", reduce, METH_NOARGS},
    {"__copy__", give_self, METH_NOARGS},
    {"__deepcopy__", give_self, METH_O},
    {0},
};
static PyGetSetDef properties[] = {
    {"__name__", give_name}, {"__qualname__", give_name}, {"__signature__", give_signature}, {0}};

// clang-format off
PyTypeObject function_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "plica.Function",
    .tp_doc = "An export of a program. Call it as f(*arguments, out=None, **keywords).",
    .tp_basicsize = sizeof(Function),
    .tp_itemsize = sizeof(double),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_vectorcall_offset = offsetof(Function, vectorcall),
    .tp_call = PyVectorcall_Call,
    .tp_repr = describe,
    .tp_traverse = traverse,
    .tp_dealloc = destroy,
    .tp_methods = methods,
    .tp_getset = properties,
};
// clang-format on

PyObject *new_function(PyObject *owner, PyObject *recipe, const plica_function *function) {
    const plica_signature *signature = plica_function_signature(function);
    PyObject *keywords = keywords_of(signature), *spreader = keywords ? spreader_of(signature, keywords) : NULL;
    Function *self = spreader ? PyObject_GC_NewVar(Function, &function_type, signature->parameter_count) : NULL;
    if (!self) {
        Py_XDECREF(keywords);
        Py_XDECREF(spreader);
        return NULL;
    }
    *self = (Function){self->head,        call,      Py_NewRef(owner),
                       Py_NewRef(recipe), keywords,  spreader,
                       function,          signature, .precedent = {.extents = self->extents}};
    self->printer = signature->prints ? printer_of(owner) : NULL;
    PyObject_GC_Track(self);
    return (PyObject *)self;
}
