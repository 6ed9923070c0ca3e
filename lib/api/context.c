#include "lib/api/context.h"

#include "jit/scalar_maths.h"
#include "lib/base/reserve.h"
#include "lib/base/setting.h"
#include "lib/base/stack.h"
#include "runtime/call/trace.h"
#include "runtime/cpu/backend.h"
#include "runtime/cuda/device.h"
#include "runtime/sched/cores.h"

#include <stdlib.h>
#include <string.h>

static void destroy(plica_context *context) {
    scheduler_destroy(context->engine.scheduler);
    pool_destroy(context->engine.pool);
    pool_destroy(context->engine.device_pool);
    jit_destroy(context->engine.jit);
    for (Binding *binding = context->bindings, *earlier; binding; binding = earlier) {
        earlier = binding->earlier;
        free(binding);
    }
    free(context);
}

static plica_status use_host(const Engine *engine, plica_host host) {
    if (!host.allocate != !host.release)
        return error_set(PLICA_ERROR_ARGUMENT, "a host must give both `allocate` and `release`, or neither");
    scheduler_use_host(engine->scheduler, host);
    pool_use_host(engine->pool, host);
    return PLICA_OK;
}

static plica_status choose_device(Engine *engine, plica_options options) {
    const char *device = options.device ? options.device : setting("PLICA_DEVICE");
    engine->backend = &cpu_backend;
    Isa isa;
    find_level(setting("PLICA_CPU"), &isa); // the JIT refuses a level that is not found
    engine->target = &instruction_sets[isa];
    engine->maths = processor_maths(setting("PLICA_CPU"));
    if (!device || !strcmp(device, "cpu"))
        return jit_create(setting("PLICA_CPU"), options.cache, &engine->jit);
    return strcmp(device, "cuda") != 0
               ? error_set(PLICA_ERROR_DEVICE, "the device is \"%s\", but must be cpu or cuda", device)
               : device_start(engine, options);
}

typedef struct Start {
    Engine *engine;
    plica_options options;
} Start;

static plica_status start_engine(void *state) {
    Engine *engine = ((Start *)state)->engine;
    plica_options options = ((Start *)state)->options;
    int threads = options.threads ? options.threads : default_thread_count();
    if (!threads)
        return error_set(PLICA_ERROR_ARGUMENT, "PLICA_THREADS must be a number from 1 to %d", MAX_THREADS);
    if (threads < 0 || threads > MAX_THREADS)
        return error_set(PLICA_ERROR_ARGUMENT, "a context has from 1 to %d threads, not %d", MAX_THREADS, threads);
    engine->scheduler = scheduler_create(threads);
    engine->pool = pool_create(options.memory_limit);
    if (!engine->scheduler || !engine->pool)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    plica_status status = options.host ? use_host(engine, *options.host) : PLICA_OK;
    status = status ? status : trace_start(&engine->traced);
    return status ? status : choose_device(engine, options);
}

static plica_status create(plica_options options, plica_context **context) {
    const char *path = options.path ? options.path : setting("PLICA_PATH");
    size_t path_length = path ? strlen(path) : 0;
    *context = allocate_zeroed(sizeof(plica_context) + path_length + 1);
    if (!*context)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    memcpy((*context)->path, path ? path : "", path_length);
    atomic_init(&(*context)->holders, 1);
    (*context)->tuning = tuning_for_this_machine();
    (*context)->engine.tuning = &(*context)->tuning;
    (*context)->gpu_tuning = default_gpu_tuning();
    (*context)->engine.gpu_tuning = &(*context)->gpu_tuning;
    Start start = {&(*context)->engine, options};
    plica_status status = parse_switches(setting("PLICA_DISABLE"), &(*context)->disabled);
    status = status ? status : run_with_stack(SHALLOW_STACK, start_engine, &start);
    if (status) {
        destroy(*context);
        *context = NULL;
    }
    return status;
}

plica_status plica_context_create_sized(size_t size, const plica_options *options, plica_context **context) {
    if (!context)
        return error_set(PLICA_ERROR_ARGUMENT, "plica_context_create: `context` is NULL");
    *context = NULL;
    plica_options all = {0};
    if (size > sizeof all)
        return error_set(PLICA_ERROR_ARGUMENT, "the caller was built for a later version of Plica than " PLICA_VERSION);
    if (options)
        memcpy(&all, options, size);
    return create(all, context);
}

#undef plica_context_create
plica_status plica_context_create(const plica_options *options, plica_context **context) {
    return plica_context_create_sized(offsetof(plica_options, path), options, context);
}

void plica_context_free(plica_context *context) {
    // Release and acquire: the last holder sees all that the others did.
    if (context && atomic_fetch_sub_explicit(&context->holders, 1, memory_order_acq_rel) == 1)
        destroy(context);
}

// Makes NULL the process's default. Without a lock, fork() cannot leave one held.
static plica_status resolve(plica_context **context) {
    static _Atomic(plica_context *) shared; // set once, by the thread that wins the exchange below
    if (*context || (*context = atomic_load(&shared)))
        return PLICA_OK;
    plica_context *made;
    plica_status status = plica_context_create(NULL, &made);
    if (status || atomic_compare_exchange_strong(&shared, context, made))
        *context = made;
    else
        destroy(made);
    return status;
}

plica_status hold_context(plica_context **context) {
    plica_status status = resolve(context);
    if (!status)
        atomic_fetch_add_explicit(&(*context)->holders, 1, memory_order_relaxed);
    return status;
}

int plica_context_threads(plica_context *context) {
    return resolve(&context) ? 0 : scheduler_threads(context->engine.scheduler);
}

plica_status plica_context_trim(plica_context *context) {
    plica_status status = resolve(&context);
    if (!status)
        pool_trim(context->engine.pool);
    if (!status && context->engine.device_pool)
        pool_trim(context->engine.device_pool);
    return status;
}

typedef struct Transfer {
    plica_context *context;
    const plica_array *from;
    plica_array *to;
    bool uploads;
} Transfer;

static plica_status make_transfer(void *state) {
    Transfer *t = state;
    plica_status status = resolve(&t->context);
    return status ? status : engine_transfer(&t->context->engine, t->from, t->to, t->uploads);
}

plica_status plica_upload(plica_context *context, const plica_array *from, plica_array *to) {
    return run_with_stack(SHALLOW_STACK, make_transfer, &(Transfer){context, from, to, true});
}

plica_status plica_download(plica_context *context, const plica_array *from, plica_array *to) {
    return run_with_stack(SHALLOW_STACK, make_transfer, &(Transfer){context, from, to, false});
}

// ---- Bindings ----

static void publish(plica_context *context, Binding *binding) {
    // Pairs with the load in compile().
    while (!atomic_compare_exchange_weak(&context->bindings, &binding->earlier, binding))
        continue;
}

// No `extern fn` can have this name.
static const char PRINTER_NAME[] = "";

static plica_status add_binding(plica_context *context, Binding binding) {
    if (!binding.name || !(binding.step || binding.scalar || binding.name == PRINTER_NAME))
        return error_set(PLICA_ERROR_ARGUMENT, "a binding's %s is NULL", binding.name ? "function" : "name");
    plica_status status = resolve(&context);
    if (status)
        return status;
    size_t name_bytes = strlen(binding.name) + 1;
    Binding *copy = allocate_zeroed(sizeof binding + name_bytes);
    if (!copy)
        return error_set(PLICA_ERROR_MEMORY, "out of memory");
    *copy = binding;
    copy->name = memcpy(copy + 1, binding.name, name_bytes);
    publish(context, copy);
    return PLICA_OK;
}

plica_status plica_bind(plica_context *context, const char *name, plica_callback *callback, void *user) {
    return add_binding(context, (Binding){name, .step = callback, .user = user});
}

plica_status plica_bind_printer(plica_context *context, plica_printer *printer, void *user) {
    return add_binding(context, (Binding){PRINTER_NAME, .user = user, .print = printer});
}

const Binding *context_printer(plica_context *context) {
    const Binding *binding = atomic_load(&context->bindings);
    while (binding && *binding->name)
        binding = binding->earlier;
    return binding && binding->print ? binding : NULL;
}

plica_status plica_bind_scalar(plica_context *context, const char *name, void (*function)(void)) {
    return add_binding(context, (Binding){name, .scalar = function});
}
