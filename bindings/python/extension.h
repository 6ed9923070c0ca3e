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

// ---- module.c ----

// Raises the exception for an error, with Plica's message.
bool succeeded(plica_status status);

// ---- arrays.c ----

// What keeps one plica_array's elements alive during a call.
typedef struct Holder {
    PyArrayObject *array; // a strong reference, or NULL
    PyObject *tensor;     // likewise, to the DLPack capsule of an array on a GPU
    int64_t scalar;       // room for a value of any type
} Holder;

// Call it once.
bool prepare_arrays(void);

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

// The latest call that was watched and proved brief.
typedef struct Precedent {
    bool exists;
    double seconds;
    double *extents; // one for each parameter
} Precedent;

// `arrays` has the arguments and then the results.
bool run_function(const plica_function *function, plica_array *arrays, Precedent *precedent);

// ---- function.c ----

extern PyTypeObject function_type;

// The new object keeps `program`, which owns `function`, alive.
PyObject *new_function(PyObject *program, const plica_function *function);

#endif
