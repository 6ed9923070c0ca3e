// plica._native: compiling, and errors.
#define IMPORTS_NUMPY
#include "extension.h"

static PyObject *exception_for(plica_status status) {
    switch (status) {
    case PLICA_ERROR_COMPILE: return PyExc_SyntaxError;
    case PLICA_ERROR_ARGUMENT: return PyExc_TypeError;
    case PLICA_ERROR_SHAPE: return PyExc_ValueError;
    case PLICA_ERROR_INDEX: return PyExc_IndexError;
    case PLICA_ERROR_DIVIDE: return PyExc_ZeroDivisionError;
    case PLICA_ERROR_ASSERT: return PyExc_AssertionError;
    case PLICA_ERROR_MEMORY: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
    }
}

bool succeeded(plica_status status) {
    if (status)
        PyErr_Format(exception_for(status), "%s", plica_last_error());
    return !status;
}

static bool add_export(PyObject *exports, PyObject *owner, PyObject *recipe, const plica_function *function) {
    PyObject *callable = new_function(owner, recipe, function);
    bool added = callable && !PyDict_SetItemString(exports, plica_function_signature(function)->name, callable);
    Py_XDECREF(callable);
    return added;
}

// A dict of the exports, which between them own `program`.
static PyObject *exports_of(plica_program *program, plica_context *context, Printer *printer, PyObject *recipe) {
    PyObject *owner = new_owner(program, context, printer), *exports = owner ? PyDict_New() : NULL;
    for (int at = 0; exports && plica_function_at(program, at); at++)
        if (!add_export(exports, owner, recipe, plica_function_at(program, at)))
            Py_CLEAR(exports);
    Py_XDECREF(owner);
    return exports;
}

// The strings of a tuple, which keeps them alive. The caller passes the list to PyMem_Free().
static const char **strings_of(PyObject *tuple) {
    const char **strings = PyMem_Calloc((size_t)PyTuple_GET_SIZE(tuple) + 1, sizeof *strings);
    if (!strings)
        PyErr_NoMemory();
    for (Py_ssize_t at = 0; strings && at < PyTuple_GET_SIZE(tuple); at++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(tuple, at), "s", &strings[at])) {
            PyMem_Free(strings);
            return NULL;
        }
    return strings;
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *recipe, *define, *callable;
    const char *source, *file, **defines;
    plica_options options = {0};
    if (!PyArg_ParseTuple(arguments, "OzyizIO!yO:compile", &recipe, &source, &file, &options.threads, &options.device,
                          &options.gpu, &PyTuple_Type, &define, &options.path, &callable) ||
        !(defines = strings_of(define)))
        return NULL;
    Printer *printer = callable == Py_None ? NULL : new_printer(callable);
    if (PyErr_Occurred()) {
        PyMem_Free(defines);
        return NULL;
    }
    int define_count = (int)PyTuple_GET_SIZE(define);
    options.path = *options.path ? options.path : NULL;
    bool has_own_hardware = options.threads || options.device || options.gpu;
    bool has_own_context = has_own_hardware || options.path || printer;
    plica_context *context = NULL;
    plica_program *program = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    plica_status status = has_own_context ? plica_context_create(&options, &context) : PLICA_OK;
    if (!status && printer)
        status = plica_bind_printer(context, keep_line, printer);
    if (!status)
        status = source ? plica_compile_with(context, source, defines, define_count, &program)
                        : plica_compile_file_with(context, file, defines, define_count, &program);
    plica_context_free(context);
    PyEval_RestoreThread(thread);
    PyMem_Free(defines);
    if (succeeded(status))
        return exports_of(program, context, printer, recipe);
    PyMem_Free(printer);
    return NULL;
}

static PyObject *trim(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return succeeded(trim_contexts()) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *check(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int status;
    return PyArg_ParseTuple(arguments, "i", &status) && succeeded((plica_status)status) ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef functions[] = {
    {"check", check, METH_VARARGS},
    {"compile", compile, METH_VARARGS},
    {"trim", trim, METH_NOARGS, "Gives back the memory that Plica keeps for reuse by later calls."},
    {0},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "plica._native", NULL, -1, functions};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    bool is_prepared = !PyArray_ImportNumPyAPI() && prepare_arrays() && prepare_overseer();
    PyObject *module = is_prepared ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddType(module, &function_type) || PyModule_AddType(module, &device_array_type) ||
                   PyModule_AddStringConstant(module, "version", plica_version())))
        Py_CLEAR(module);
#ifdef Py_GIL_DISABLED
    // What threads share is constant, or atomic, or behind a lock of its own.
    if (module && PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED))
        Py_CLEAR(module);
#endif
    return module;
}
