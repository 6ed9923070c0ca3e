// Between Python's objects and plica_arrays. No element is ever copied.
#include "extension.h"

#include "lib/scalar/types.h"

#define NUMPY_TYPE(name, spelling, size, class, fraction, libffi, numpy, ...) [PLICA_##name] = NPY_##numpy,
static const int numpy_types[] = {SCALAR_TYPES(NUMPY_TYPE)};

// Borrowed: NumPy's own dtypes are never freed.
PyArray_Descr *dtype_of(int32_t type) {
    PyArray_Descr *dtype = PyArray_DescrFromType(numpy_types[type]);
    Py_DECREF(dtype);
    return dtype;
}

static bool refuse(PyObject *exception, const plica_parameter *declared, const char *problem, const char *detail) {
    PyErr_Format(exception, "`%s` is declared %s, but %s%s", declared->name, declared->text, problem, detail);
    return false;
}

// ---- Arrays ----

static PyObject *array_from_buffer(PyObject *given) {
    PyObject *memory = PyMemoryView_FromObject(given), *array = memory ? PyArray_FROM_O(memory) : NULL;
    Py_XDECREF(memory);
    return array;
}

static PyObject *array_from_dlpack(PyObject *given) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *array = numpy ? PyObject_CallMethod(numpy, "from_dlpack", "(O)", given) : NULL;
    Py_XDECREF(numpy);
    return array;
}

static PyObject *subclass_judge;

bool prepare_arrays(void) {
    PyObject *module = PyImport_ImportModule("plica._subclasses");
    subclass_judge = module ? PyObject_GetAttrString(module, "carries_meaning") : NULL;
    Py_XDECREF(module);
    return subclass_judge;
}

static bool check_subclass(PyObject *given, const plica_parameter *declared) {
    PyObject *verdict = PyObject_CallOneArg(subclass_judge, given);
    bool is_plain = verdict == Py_False;
    if (verdict && !is_plain)
        PyErr_Format(PyExc_TypeError,
                     "`%s` is declared %s, but got a %s, whose mask, unit or other meaning would be lost; "
                     "use np.asarray() on it if its bare elements are meant",
                     declared->name, declared->text, Py_TYPE(given)->tp_name);
    Py_XDECREF(verdict);
    return is_plain;
}

static PyObject *as_array(PyObject *given, const plica_parameter *declared) {
    if (PyArray_Check(given))
        return PyArray_CheckExact(given) || check_subclass(given, declared) ? Py_NewRef(given) : NULL;
    if (PyObject_CheckBuffer(given))
        return array_from_buffer(given);
    if (PyObject_HasAttrString(given, "__dlpack__"))
        return array_from_dlpack(given);
    refuse(PyExc_TypeError, declared, "got a Python ", Py_TYPE(given)->tp_name);
    return NULL;
}

static bool check_dtype(PyArray_Descr *given, const plica_parameter *declared) {
    PyArray_Descr *wanted = dtype_of(declared->type);
    if (given == wanted || PyArray_EquivTypes(given, wanted))
        return true;
    PyErr_Format(PyExc_TypeError, "`%s` is declared %s, so its dtype must be %S, not %S", declared->name,
                 declared->text, wanted, given);
    return false;
}

// A wrong rank is left for the library to report.
static bool view_array(PyObject *given, const plica_parameter *declared, plica_array *view, Holder *holder) {
    if (!PyArray_Check(given) && is_on_gpu(given))
        return view_tensor(given, declared, view, holder);
    PyArrayObject *array = holder->array = (PyArrayObject *)as_array(given, declared);
    if (!array || !check_dtype(PyArray_DESCR(array), declared))
        return false;
    *view = plica_packed(PyArray_DATA(array), declared->type, PyArray_NDIM(array), PyArray_DIMS(array));
    view->flags = PyArray_IS_C_CONTIGUOUS(array) ? 0 : PLICA_STRIDED;
    for (int axis = 0; view->flags && axis < view->rank && axis < PLICA_MAX_RANK; axis++)
        view->strides[axis] = PyArray_STRIDE(array, axis);
    return true;
}

// ---- Arguments ----

// A Python number takes its parameter's type as a literal would. NumPy's floats and bools pass as buffers.
static bool is_literal_for(PyObject *given, int32_t type) {
    if (type == PLICA_BOOL || PyBool_Check(given))
        return type == PLICA_BOOL && PyBool_Check(given);
    if (PyComplex_CheckExact(given))
        return is_complex_type(type);
    return PyLong_Check(given) || (fraction_bits(type) && PyFloat_CheckExact(given));
}

static bool view_literal(PyObject *given, const plica_parameter *declared, plica_array *view, Holder *holder) {
    *view = plica_packed(&holder->scalar, declared->type, 0, NULL);
    return !PyArray_Pack(dtype_of(declared->type), view->data, given);
}

// It goes by way of a Python integer, since NumPy would wrap one of its own that does not fit.
static bool view_numpy_integer(PyObject *given, const plica_parameter *declared, plica_array *view, Holder *holder) {
    PyObject *integer = PyNumber_Index(given);
    bool fits = integer && view_literal(integer, declared, view, holder);
    Py_XDECREF(integer);
    return fits;
}

static bool view_writable(PyObject *given, const plica_parameter *declared, plica_array *view, Holder *holder,
                          const char *problem) {
    return view_array(given, declared, view, holder) &&
           (holder->tensor || PyArray_ISWRITEABLE(holder->array) || refuse(PyExc_ValueError, declared, problem, ""));
}

static bool view_inout(PyObject *given, const plica_parameter *declared, plica_array *view, Holder *holder) {
    if (PyArray_IsAnyScalar(given))
        return refuse(PyExc_TypeError, declared, "it is inout, and a number cannot change; ",
                      "pass an array, such as np.array(x) for a scalar");
    return view_writable(given, declared, view, holder, "it is inout, and the array is read-only");
}

bool view_argument(PyObject *given, const plica_parameter *declared, plica_array *view, Holder *holder) {
    if (declared->inout)
        return view_inout(given, declared, view, holder);
    if (!declared->rank && is_literal_for(given, declared->type))
        return view_literal(given, declared, view, holder);
    if (!declared->rank && declared->type != PLICA_BOOL && PyArray_IsScalar(given, Integer))
        return view_numpy_integer(given, declared, view, holder);
    return view_array(given, declared, view, holder);
}

// ---- Results ----

bool view_result(PyObject *out, const plica_parameter *declared, bool on_device, plica_array *view, Holder *holder) {
    if (out != Py_None)
        return view_writable(out, declared, view, holder, "`out` is read-only");
    *view = declared->rank ? (plica_array){.flags = PLICA_ALLOCATE | (on_device ? PLICA_ON_DEVICE : 0)}
                           : plica_packed(&holder->scalar, declared->type, 0, NULL);
    return true;
}

static void release_allocation(PyObject *capsule) {
    plica_array *allocation = PyCapsule_GetPointer(capsule, NULL);
    plica_array_release(allocation);
    PyMem_Free(allocation);
}

static PyObject *adopt_allocation(plica_array *view) {
    plica_array *allocation = PyMem_Malloc(sizeof *allocation);
    PyObject *capsule = allocation ? PyCapsule_New(allocation, NULL, release_allocation) : PyErr_NoMemory();
    if (!capsule) {
        PyMem_Free(allocation);
        return NULL;
    }
    *allocation = *view;
    view->flags = 0;
    return capsule;
}

// An array of the packed elements of `view`. It takes over the reference to their `owner`, which may be NULL.
static PyObject *array_over(const plica_array *view, PyObject *owner) {
    PyObject *array =
        owner ? PyArray_SimpleNewFromData(view->rank, view->shape, numpy_types[view->type], view->data) : NULL;
    if (!array)
        Py_XDECREF(owner);
    else if (PyArray_SetBaseObject((PyArrayObject *)array, owner))
        Py_CLEAR(array);
    return array;
}

PyObject *take_result(PyObject *out, const plica_parameter *declared, plica_array *view, const Holder *holder) {
    if (view->flags & PLICA_ON_DEVICE && (out == Py_None || declared->open))
        return device_array_over(view, out == Py_None ? adopt_allocation(view) : Py_NewRef(holder->tensor));
    if (out != Py_None)
        return declared->open ? array_over(view, Py_NewRef(holder->array)) : Py_NewRef(out);
    if (declared->rank)
        return array_over(view, adopt_allocation(view));
    return PyArray_Scalar(view->data, dtype_of(declared->type), NULL);
}
