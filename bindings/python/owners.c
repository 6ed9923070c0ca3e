// What keeps a compiled program alive, and lets plica.trim() find its context.
#include "extension.h"

#include <pthread.h>

typedef struct Owner {
    plica_program *program;
    plica_context *context; // lasts as long as the program
    Printer *printer;
    struct Owner *next, **link; // `link` is what points to this one
} Owner;

// The lock guards the list. Its holder never calls Python or detaches from it, so os.fork() cannot find it held.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Owner *owners;

static void free_owner(PyObject *capsule) {
    Owner *owner = PyCapsule_GetPointer(capsule, NULL);
    pthread_mutex_lock(&lock);
    *owner->link = owner->next;
    if (owner->next)
        owner->next->link = owner->link;
    pthread_mutex_unlock(&lock);
    plica_program_free(owner->program);
    PyMem_Free(owner->printer);
    PyMem_Free(owner);
}

PyObject *new_owner(plica_program *program, plica_context *context, Printer *printer) {
    Owner *owner = PyMem_Malloc(sizeof *owner);
    PyObject *capsule = owner ? PyCapsule_New(owner, NULL, free_owner) : PyErr_NoMemory();
    if (!capsule) {
        plica_program_free(program);
        PyMem_Free(printer);
        PyMem_Free(owner);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    *owner = (Owner){program, context, printer, owners, &owners};
    if (owners)
        owners->link = &owner->next;
    owners = owner;
    pthread_mutex_unlock(&lock);
    return capsule;
}

Printer *printer_of(PyObject *owner) {
    return ((const Owner *)PyCapsule_GetPointer(owner, NULL))->printer;
}

plica_status trim_contexts(void) {
    plica_status status = plica_context_trim(NULL);
    pthread_mutex_lock(&lock);
    for (const Owner *owner = owners; owner && !status; owner = owner->next)
        status = plica_context_trim(owner->context);
    pthread_mutex_unlock(&lock);
    return status;
}
