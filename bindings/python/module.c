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

static void free_program(PyObject *capsule) {
    plica_program_free(PyCapsule_GetPointer(capsule, NULL));
}

static bool add_export(PyObject *exports, PyObject *owner, const plica_function *function) {
    PyObject *callable = new_function(owner, function);
    bool added = callable && !PyDict_SetItemString(exports, plica_function_signature(function)->name, callable);
    Py_XDECREF(callable);
    return added;
}

// A dict of the exports, which between them own `program`.
static PyObject *exports_of(plica_program *program) {
    PyObject *owner = PyCapsule_New(program, NULL, free_program), *exports = owner ? PyDict_New() : NULL;
    if (!owner)
        plica_program_free(program);
    for (int at = 0; exports && plica_function_at(program, at); at++)
        if (!add_export(exports, owner, plica_function_at(program, at)))
            Py_CLEAR(exports);
    Py_XDECREF(owner);
    return exports;
}

typedef plica_status Compiler(plica_context *context, const char *text, plica_program **program);

static PyObject *compile_with(Compiler *compiler, const char *text, plica_options options) {
    plica_context *context = NULL;
    plica_program *program = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    plica_status status = options.threads || options.device ? plica_context_create(&options, &context) : PLICA_OK;
    status = status ? status : compiler(context, text, &program);
    plica_context_free(context);
    PyEval_RestoreThread(thread);
    return succeeded(status) ? exports_of(program) : NULL;
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *source;
    plica_options options = {0};
    return PyArg_ParseTuple(arguments, "siz:compile", &source, &options.threads, &options.device)
               ? compile_with(plica_compile, source, options)
               : NULL;
}

static PyObject *compile_file(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *path;
    plica_options options = {0};
    return PyArg_ParseTuple(arguments, "yiz:compile_file", &path, &options.threads, &options.device)
               ? compile_with(plica_compile_file, path, options)
               : NULL;
}

static PyMethodDef functions[] = {
    {"compile", compile, METH_VARARGS}, {"compile_file", compile_file, METH_VARARGS}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "plica._native", NULL, -1, functions};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void) {
    bool is_prepared = !PyArray_ImportNumPyAPI() && prepare_arrays() && prepare_overseer();
    PyObject *module = is_prepared ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddType(module, &function_type) || PyModule_AddType(module, &device_array_type) ||
                   PyModule_AddStringConstant(module, "version", plica_version())))
        Py_CLEAR(module);
    return module;
}
