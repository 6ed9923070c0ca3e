// Arrays on a GPU, which pass both ways through DLPack without a copy.
#include "extension.h"

#include "lib/scalar/types.h"

// DLPack's DLManagedTensor, with its nested structs written out.
typedef struct Tensor {
    void *data;
    int32_t device_kind, device_number;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; // the strides are in elements, and NULL if it is packed
    uint64_t offset;
    void *owner;
    void (*end)(struct Tensor *self);
} Tensor;

enum { CPU = 1, CUDA = 2, CUDA_DEFAULT_STREAM = 1 };
static const char CAPSULE_NAME[] = "dltensor";

// ---- Taking ----

// Whatever is wrong with an object that cannot say is reported when it is tried as a host array.
bool is_on_gpu(PyObject *given) {
    int kind = 0, number;
    if (!PyObject_HasAttrString(given, "__dlpack_device__"))
        return false;
    PyObject *device = PyObject_CallMethod(given, "__dlpack_device__", NULL);
    if (!device || !PyArg_Parse(device, "(ii)", &kind, &number))
        PyErr_Clear();
    Py_XDECREF(device);
    return kind == CUDA;
}

// Naming our stream makes it wait for what the array's own library has queued.
static PyObject *ask_for_tensor(PyObject *given) {
    PyObject *method = PyObject_GetAttrString(given, "__dlpack__");
    PyObject *options = method ? Py_BuildValue("{si}", "stream", CUDA_DEFAULT_STREAM) : NULL;
    PyObject *capsule = options ? PyObject_VectorcallDict(method, NULL, 0, options) : NULL;
    Py_XDECREF(options);
    Py_XDECREF(method);
    return capsule;
}

static bool check_tensor(const Tensor *tensor, const plica_parameter *declared) {
    bool typed = tensor->code == type_rows[declared->type].dlpack_code &&
                 tensor->bits == 8 * plica_type_size(declared->type) && tensor->lanes == 1;
    int gpu = plica_gpu_in_use();
    bool is_elsewhere = gpu >= 0 && tensor->device_number != gpu; // with no GPU in use, the call itself refuses it
    if (!typed)
        PyErr_Format(PyExc_TypeError, "`%s` is declared %s, but got a GPU array of another dtype", declared->name,
                     declared->text);
    else if (is_elsewhere)
        PyErr_Format(PyExc_TypeError, "`%s` is on GPU %d, but Plica uses GPU %d in this process", declared->name,
                     tensor->device_number, gpu);
    return typed && !is_elsewhere;
}

// The capsule is left unclaimed, so it ends the tensor itself when the holder lets go.
bool view_tensor(PyObject *given, const plica_parameter *declared, plica_array *view, Holder *holder) {
    holder->tensor = ask_for_tensor(given);
    const Tensor *tensor = holder->tensor ? PyCapsule_GetPointer(holder->tensor, CAPSULE_NAME) : NULL;
    if (!tensor || !check_tensor(tensor, declared))
        return false;
    *view = plica_packed((char *)tensor->data + tensor->offset, declared->type, (size_t)tensor->rank, tensor->shape);
    view->flags = PLICA_ON_DEVICE;
    for (int64_t axis = tensor->rank - 1, packed = 1; tensor->strides && axis >= 0 && axis < PLICA_MAX_RANK; axis--) {
        view->strides[axis] = tensor->strides[axis] * (int64_t)plica_type_size(declared->type);
        view->flags |= tensor->shape[axis] > 1 && tensor->strides[axis] != packed ? PLICA_STRIDED : 0;
        packed *= tensor->shape[axis];
    }
    return true;
}

// ---- Giving ----

typedef struct DeviceArray {
    PyObject head;
    PyObject *owner;
    plica_array view;
} DeviceArray;

// Any thread may call it, with or without the GIL.
static void end_tensor(Tensor *tensor) {
    if (!Py_IsInitialized())
        return;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)tensor->owner);
    PyMem_Free(tensor);
    PyGILState_Release(state);
}

// A library that claims a capsule renames it.
static void end_unclaimed(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, CAPSULE_NAME))
        end_tensor(PyCapsule_GetPointer(capsule, CAPSULE_NAME));
}

// A result may outlive its program's context, so copies have one of their own.
static plica_status download(const plica_array *from, plica_array *to) {
    static _Atomic(plica_context *) shared; // set once, by the thread that wins the exchange below
    plica_context *context = atomic_load(&shared), *made = NULL;
    plica_status status = context ? PLICA_OK : plica_context_create(&(plica_options){.device = "cuda"}, &made);
    if (made && atomic_compare_exchange_strong(&shared, &context, made))
        context = made;
    else
        plica_context_free(made);
    return status ? status : plica_download(context, from, to);
}

static PyObject *to_numpy(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    plica_array from = ((DeviceArray *)object)->view;
    from.flags = PLICA_ON_DEVICE;
    PyObject *array = PyArray_SimpleNew(from.rank, from.shape, dtype_of(from.type)->type_num);
    if (!array)
        return NULL;
    plica_array to = plica_packed(PyArray_DATA((PyArrayObject *)array), from.type, (size_t)from.rank, from.shape);
    PyThreadState *thread = PyEval_SaveThread();
    plica_status status = download(&from, &to);
    PyEval_RestoreThread(thread);
    if (!succeeded(status))
        Py_CLEAR(array);
    return array;
}

static PyObject *refuse_without_copy(PyObject *exception) {
    return PyErr_Format(exception, "a plica.DeviceArray reaches the host only as a copy");
}

// NumPy converts the outcome to the dtype that it asked for.
static PyObject *give_array(PyObject *object, PyObject *Py_UNUSED(arguments), PyObject *options) {
    bool may_copy = !options || PyDict_GetItemString(options, "copy") != Py_False;
    return may_copy ? to_numpy(object, NULL) : refuse_without_copy(PyExc_ValueError);
}

static PyObject *give_host_tensor(PyObject *object, PyObject *options) {
    if (PyDict_GetItemString(options, "copy") == Py_False)
        return refuse_without_copy(PyExc_BufferError);
    PyObject *array = to_numpy(object, NULL), *method = array ? PyObject_GetAttrString(array, "__dlpack__") : NULL;
    PyObject *capsule = method ? PyObject_VectorcallDict(method, NULL, 0, options) : NULL;
    Py_XDECREF(method);
    Py_XDECREF(array);
    return capsule;
}

// The elements are complete already, so no stream has to wait.
static PyObject *give_tensor(PyObject *object, PyObject *Py_UNUSED(arguments), PyObject *options) {
    plica_array *view = &((DeviceArray *)object)->view;
    PyObject *wanted = options ? PyDict_GetItemString(options, "dl_device") : NULL;
    int kind = CUDA, number = plica_gpu_in_use();
    if (wanted && wanted != Py_None && !PyArg_Parse(wanted, "(ii)", &kind, &number))
        return NULL;
    if (kind == CPU)
        return give_host_tensor(object, options);
    if (kind != CUDA || number != plica_gpu_in_use())
        return PyErr_Format(PyExc_BufferError, "a plica.DeviceArray can go only to its own GPU, or to the host");
    if (options && PyDict_GetItemString(options, "copy") == Py_True)
        return PyErr_Format(PyExc_BufferError, "a plica.DeviceArray does not copy itself on the GPU");
    Tensor *tensor = PyMem_Malloc(sizeof *tensor);
    if (!tensor)
        return PyErr_NoMemory();
    *tensor = (Tensor){view->data,
                       CUDA,
                       number,
                       view->rank,
                       type_rows[view->type].dlpack_code,
                       (uint8_t)(8 * plica_type_size(view->type)),
                       1,
                       view->shape,
                       .owner = Py_NewRef(object),
                       .end = end_tensor};
    PyObject *capsule = PyCapsule_New(tensor, CAPSULE_NAME, end_unclaimed);
    if (!capsule)
        end_tensor(tensor);
    return capsule;
}

static PyObject *give_device(PyObject *Py_UNUSED(object), PyObject *Py_UNUSED(nothing)) {
    return Py_BuildValue("(ii)", CUDA, plica_gpu_in_use());
}

static PyObject *give_shape(PyObject *object, void *Py_UNUSED(closure)) {
    const plica_array *view = &((DeviceArray *)object)->view;
    return PyArray_IntTupleFromIntp(view->rank, view->shape);
}

static PyObject *give_dtype(PyObject *object, void *Py_UNUSED(closure)) {
    return Py_NewRef(dtype_of(((DeviceArray *)object)->view.type));
}

static PyObject *give_interface(PyObject *object, void *Py_UNUSED(closure)) {
    const plica_array *view = &((DeviceArray *)object)->view;
    return Py_BuildValue("{sN sN s(NO) sO si}", "shape", give_shape(object, NULL), "typestr",
                         PyObject_GetAttrString((PyObject *)dtype_of(view->type), "str"), "data",
                         PyLong_FromVoidPtr(view->data), Py_False, "strides", Py_None, "version", 3);
}

static void destroy(PyObject *object) {
    Py_DECREF(((DeviceArray *)object)->owner);
    Py_TYPE(object)->tp_free(object);
}

static PyMethodDef methods[] = {{"__dlpack__", (PyCFunction)(void (*)(void))give_tensor, METH_VARARGS | METH_KEYWORDS},
                                {"__dlpack_device__", give_device, METH_NOARGS},
                                {"__array__", (PyCFunction)(void (*)(void))give_array, METH_VARARGS | METH_KEYWORDS},
                                {"to_numpy", to_numpy, METH_NOARGS, "A copy on the host."},
                                {0}};
static PyGetSetDef properties[] = {
    {"shape", give_shape}, {"dtype", give_dtype}, {"__cuda_array_interface__", give_interface}, {0}};

// clang-format off
PyTypeObject device_array_type = {
    PyVarObject_HEAD_INIT(NULL, 0)
    .tp_name = "plica.DeviceArray",
    .tp_doc = "A result on the GPU. Pass it to another call, or to the from_dlpack() of CuPy, PyTorch or JAX.",
    .tp_basicsize = sizeof(DeviceArray),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_dealloc = destroy,
    .tp_methods = methods,
    .tp_getset = properties,
};
// clang-format on

PyObject *device_array_over(const plica_array *view, PyObject *owner) {
    DeviceArray *self = owner ? PyObject_New(DeviceArray, &device_array_type) : NULL;
    if (self)
        *self = (DeviceArray){self->head, owner, plica_packed(view->data, view->type, (size_t)view->rank, view->shape)};
    else
        Py_XDECREF(owner);
    return (PyObject *)self;
}
