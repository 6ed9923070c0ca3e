// The parameters of a function as Python names them: for keyword arguments, and for inspect.signature().
#include "extension.h"

// A list with a name and a declared type for each.
static PyObject *list_declarations(const plica_parameter *declared, int count) {
    PyObject *list = PyList_New(count);
    for (int at = 0; list && at < count; at++) {
        PyObject *pair = Py_BuildValue("(ss)", declared[at].name, declared[at].text);
        if (!pair || PyList_SetItem(list, at, pair))
            Py_CLEAR(list);
    }
    return list;
}

PyObject *keywords_of(const plica_signature *signature) {
    PyObject *module = PyImport_ImportModule("plica._signatures");
    PyObject *keywords = module
                             ? PyObject_CallMethod(module, "keywords_of", "(N)",
                                                   list_declarations(signature->parameters, signature->parameter_count))
                             : NULL;
    Py_XDECREF(module);
    return keywords;
}

static PyObject *call_with_signature(const char *module_name, const char *name, const plica_signature *signature,
                                     PyObject *keywords) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *result = module
                           ? PyObject_CallMethod(module, name, "(ONN)", keywords,
                                                 list_declarations(signature->parameters, signature->parameter_count),
                                                 list_declarations(signature->results, signature->result_count))
                           : NULL;
    Py_XDECREF(module);
    return result;
}

PyObject *describe_signature(const plica_signature *signature, PyObject *keywords) {
    return call_with_signature("plica._signatures", "describe", signature, keywords);
}

static bool has_fields(const plica_parameter *declared, int count) {
    for (int at = 0; at < count; at++)
        if (strchr(declared[at].name, '.'))
            return true;
    return false;
}

PyObject *spreader_of(const plica_signature *signature, PyObject *keywords) {
    if (!has_fields(signature->parameters, signature->parameter_count) &&
        !has_fields(signature->results, signature->result_count))
        return Py_NewRef(Py_None);
    return call_with_signature("plica._records", "Spreader", signature, keywords);
}

static bool is_record(PyObject *given) {
    return PyArray_Check(given) ? PyDataType_HASFIELDS(PyArray_DESCR((PyArrayObject *)given))
                                : PyArray_IsScalar(given, Void);
}

bool has_records(Arguments given) {
    bool found = false;
    for (Py_ssize_t at = 0; at < given.positional_count + (given.names ? PyTuple_GET_SIZE(given.names) : 0); at++) {
        PyObject *value = given.values[at];
        found |= is_record(value);
        for (Py_ssize_t item = 0; PyTuple_Check(value) && item < PyTuple_GET_SIZE(value); item++)
            found |= is_record(PyTuple_GET_ITEM(value, item));
    }
    return found;
}

// -1 if there is none. Names in source code are interned, as `keywords` are, so the first loop nearly always finds it.
static Py_ssize_t find_keyword(PyObject *keywords, PyObject *name) {
    for (Py_ssize_t at = 0; at < PyTuple_GET_SIZE(keywords); at++)
        if (PyTuple_GET_ITEM(keywords, at) == name)
            return at;
    for (Py_ssize_t at = 0; at < PyTuple_GET_SIZE(keywords); at++)
        if (!PyUnicode_Compare(PyTuple_GET_ITEM(keywords, at), name))
            return at;
    return -1;
}

static bool refuse_name(const plica_signature *signature, const char *problem, PyObject *name) {
    PyErr_Format(PyExc_TypeError, "%s() %s `%U`", signature->name, problem, name);
    return false;
}

bool order_arguments(const plica_signature *signature, PyObject *keywords, Arguments given, PyObject **ordered,
                     PyObject **out) {
    int wanted = signature->parameter_count;
    for (int at = 0; at < wanted; at++)
        ordered[at] = at < given.positional_count ? given.values[at] : NULL;
    *out = Py_None;
    Py_ssize_t count = given.positional_count;
    for (Py_ssize_t at = 0; given.names && at < PyTuple_GET_SIZE(given.names); at++) {
        PyObject *name = PyTuple_GET_ITEM(given.names, at), *value = given.values[given.positional_count + at];
        if (!PyUnicode_CompareWithASCIIString(name, "out")) {
            *out = value;
            continue;
        }
        Py_ssize_t position = find_keyword(keywords, name);
        if (position < 0 || ordered[position])
            return refuse_name(signature, position < 0 ? "has no parameter" : "got two values for", name);
        ordered[position] = value;
        count++;
    }
    if (count > wanted) {
        PyErr_Format(PyExc_TypeError, "%s() takes %d argument%s, but got %zd", signature->name, wanted,
                     wanted == 1 ? "" : "s", count);
        return false;
    }
    for (Py_ssize_t at = given.positional_count; at < wanted; at++)
        if (!ordered[at])
            return refuse_name(signature, "got no value for", PyTuple_GET_ITEM(keywords, at));
    return true;
}
