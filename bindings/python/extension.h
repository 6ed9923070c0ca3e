// What the files of the Python extension share. A function that gives NULL or false has raised an exception.
#ifndef PLICA_PYTHON_EXTENSION_H
#define PLICA_PYTHON_EXTENSION_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

// One table of NumPy's functions serves all the files, and module.c fills it.
#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL plica_numpy_functions
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <plica.h>

#include <stdatomic.h>

// ---- module.c ----

// Raises the exception for an error, with Plica's message.
bool succeeded(plica_status status);

// ---- printer.c ----

typedef struct Printer Printer;

// `callable` is borrowed from the program's recipe. PyMem_Free() frees a printer that has no lines.
Printer *new_printer(PyObject *callable);

// Its `user` is a Printer. It needs no GIL.
plica_printer keep_line;

// Gives the callable the lines so far, or drops them once an exception has been raised. `printer` may be NULL.
bool pass_on_lines(Printer *printer);

// ---- owners.c ----

// A capsule that frees `program` and `printer` when it ends, or at once after an error. `context` and `printer` are the
// program's, or NULL.
PyObject *new_owner(plica_program *program, plica_context *context, Printer *printer);

Printer *printer_of(PyObject *owner);

// Gives back the memory that the default context and every living program's own keep for reuse.
plica_status trim_contexts(void);

// ---- arrays.c ----

// What keeps one plica_array's elements alive during a call.
typedef struct Holder {
    PyArrayObject *array; // a strong reference, or NULL
    PyObject *tensor;     // likewise, to the DLPack capsule of an array on a GPU
    plica_c128 scalar;    // room for a value of any type
} Holder;

// Call it once.
bool prepare_arrays(void);

// A borrowed reference.
PyArray_Descr *dtype_of(int32_t type);

bool view_argument(PyObject *given, const plica_parameter *declared, plica_array *view, Holder *holder);

// `out` is None to have a new result, which if it is an array and `on_device` stays on the GPU.
bool view_result(PyObject *out, const plica_parameter *declared, bool on_device, plica_array *view, Holder *holder);

// What the call returns for that result. Memory that the library allocated moves from `view` to it.
PyObject *take_result(PyObject *out, const plica_parameter *declared, plica_array *view, const Holder *holder);

// ---- device.c ----

extern PyTypeObject device_array_type;

bool is_on_gpu(PyObject *given);
bool view_tensor(PyObject *given, const plica_parameter *declared, plica_array *view, Holder *holder);

// A DeviceArray of the packed elements of `view`. It takes over the reference to their `owner`, which may be NULL.
PyObject *device_array_over(const plica_array *view, PyObject *owner);

// ---- overseer.c ----

typedef struct Limit {
    double seconds; // left to the call; the other fields are the overseer's
    plica_future *future;
    struct Limit *next;
} Limit;

// Call it once.
bool prepare_overseer(void);

// Cancels a call that outlasts the Limit which is its `user`. It needs no GIL.
plica_observer enforce_limit;

// ---- run.c ----

// The latest call that was watched and proved brief. Any calling thread writes it, perhaps without a GIL. A mixture of
// two calls does no harm, since a call that is wrongly expected to be brief still has a time limit.
typedef struct Precedent {
    atomic_bool exists;
    _Atomic double seconds;
    _Atomic double *extents; // one for each parameter
} Precedent;

// `arrays` has the arguments and then the results. `printer` may be NULL.
bool run_function(const plica_function *function, plica_array *arrays, Precedent *precedent, Printer *printer);

// ---- keywords.c ----

// The arguments of a vectorcall.
typedef struct Arguments {
    PyObject *const *values; // the positional ones, and then one for each name
    Py_ssize_t positional_count;
    PyObject *names; // a tuple, or NULL
} Arguments;

// A tuple of the names by which Python passes the parameters.
PyObject *keywords_of(const plica_signature *signature);

// Puts a vectorcall's arguments in the order of `keywords`, and finds `out`, which is None by default. All are
// borrowed.
bool order_arguments(const plica_signature *signature, PyObject *keywords, Arguments given, PyObject **ordered,
                     PyObject **out);

// The inspect.Signature of a function with those keywords.
PyObject *describe_signature(const plica_signature *signature, PyObject *keywords);

// What plica._records makes for that function, or None if it has no fields.
PyObject *spreader_of(const plica_signature *signature, PyObject *keywords);

// Whether an argument, or an item of one, has a structured dtype.
bool has_records(Arguments given);

// ---- function.c ----

extern PyTypeObject function_type;

// The new object keeps `owner`, whose program has `function`, alive. `recipe` says how that program was compiled.
PyObject *new_function(PyObject *owner, PyObject *recipe, const plica_function *function);

#endif
