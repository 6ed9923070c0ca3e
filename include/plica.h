// Plica: array programs, compiled at run time and run on every core.
//
//     plica_program *program;
//     if (plica_compile(NULL, "export fn dot(x: f64[n], y: f64[n]) -> f64 { sum(x * y) }", &program) != PLICA_OK)
//         return fprintf(stderr, "%s\n", plica_last_error());
//
//     double total;
//     plica_array args[] = {PLICA_ARRAY(x, n), PLICA_ARRAY(y, n)};
//     plica_array result = PLICA_SCALAR(&total);
//     plica_status status = plica_call(plica_find(program, "dot"), args, 2, &result, 1);
//     plica_program_free(program);
//
// Everything stays usable after an error. The library prints only under PLICA_TRACE or for a `print`, and never exits
// or aborts. It enters LLVM, which would, only with memory in reserve.
#ifndef PLICA_H
#define PLICA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PLICA_API __attribute__((visibility("default")))
#define PLICA_VERSION "0.2.0"
#define PLICA_MAX_RANK 8

// The version of the library that was loaded, which may be later than PLICA_VERSION.
PLICA_API const char *plica_version(void);

// ---- Errors ----

typedef enum plica_status {
    PLICA_OK = 0,
    PLICA_ERROR_COMPILE,   // a syntax or type error, or a source file that cannot be read
    PLICA_ERROR_ARGUMENT,  // a wrong count, type or rank; NULL or misaligned data; a forbidden overlap
    PLICA_ERROR_SHAPE,     // sizes that disagree or are negative, or too small a capacity
    PLICA_ERROR_INDEX,     // an index or slice out of range
    PLICA_ERROR_DIVIDE,    // an integer division by zero
    PLICA_ERROR_ASSERT,    // an `assert` that does not hold
    PLICA_ERROR_MEMORY,    // more memory than the context or the machine allows
    PLICA_ERROR_LIMIT,     // a program past one of the language's limits
    PLICA_ERROR_EXTERN,    // an `extern fn` that is not bound, or is bound in a way that does not suit its use
    PLICA_ERROR_DEVICE,    // a device that cannot be used
    PLICA_ERROR_CANCELLED, // a call that was stopped
    PLICA_ERROR_INTERNAL,  // a fault in Plica itself
} plica_status;

// The message of this thread's latest error. It stays valid until the thread's next call into the library.
PLICA_API const char *plica_last_error(void);

// "OK", "COMPILE", "SHAPE" and so on.
PLICA_API const char *plica_status_name(plica_status status);

// ---- Arrays ----

typedef enum plica_type {
    PLICA_BOOL = 1, // one byte; any nonzero value is true
    PLICA_I8,
    PLICA_I16,
    PLICA_I32,
    PLICA_I64,
    PLICA_U8,
    PLICA_U16,
    PLICA_U32,
    PLICA_U64,
    PLICA_F32,
    PLICA_F64,
    PLICA_C64,  // a complex number: two floats, the real part first
    PLICA_C128, // two doubles
    PLICA_F16,  // IEEE 754 binary16
} plica_type;

// "bool", "i8" and so on, as programs spell them; NULL for a number that is no type.
PLICA_API const char *plica_type_name(int32_t type);

// The bytes in one element; 0 for a number that is no type.
PLICA_API size_t plica_type_size(int32_t type);

enum {
    PLICA_STRIDED = 1,   // read `strides`; without it, elements are packed in row-major order
    PLICA_ALLOCATE = 2,  // for a result: the library provides the memory and fills the struct in
    PLICA_ON_DEVICE = 4, // `data` is a GPU's address; with PLICA_ALLOCATE, the result stays there
};

// A view of one argument or result. A tuple is flattened depth first, into one plica_array per field.
typedef struct plica_array {
    void *data;   // aligned for `type`; may be NULL when there are no elements
    int32_t type; // a plica_type
    int32_t rank; // 0 for a scalar
    uint64_t flags;
    int64_t shape[PLICA_MAX_RANK];
    int64_t strides[PLICA_MAX_RANK]; // in bytes, of any sign
    int64_t capacity;                // the elements that fit in `data`, for a result with a `_` dimension
    void *internal[3];               // the library's; zero otherwise
} plica_array;

// _Float16, where the compiler has it.
#if defined(__FLT16_MANT_DIG__) && \
    (!defined(__cplusplus) || defined(__clang__) || defined(__x86_64__) || __GNUC__ >= 13)
__extension__ typedef _Float16 plica_f16;
#define PLICA_HALF_ELEMENT(X) X(plica_f16, PLICA_F16)
#else
#define PLICA_HALF_ELEMENT(X)
#endif

__extension__ typedef float _Complex plica_c64;
__extension__ typedef double _Complex plica_c128;

// The C types that the macros below accept, to which C++ adds std::complex. PLICA_TYPE_OF(pointer) is the plica_type of
// what `pointer` points to.
// clang-format off
#define PLICA_ELEMENTS(X)                                                                                     \
    X(bool, PLICA_BOOL) X(float, PLICA_F32) X(double, PLICA_F64)                                              \
    X(signed char, PLICA_I8) X(short, PLICA_I16) X(int, PLICA_I32) X(long, PLICA_I64) X(long long, PLICA_I64) \
    X(unsigned char, PLICA_U8) X(unsigned short, PLICA_U16) X(unsigned, PLICA_U32)                            \
    X(unsigned long, PLICA_U64) X(unsigned long long, PLICA_U64)                                              \
    X(plica_c64, PLICA_C64) X(plica_c128, PLICA_C128) PLICA_HALF_ELEMENT(X)
// clang-format on

// A packed array with one size per axis, each of any integer type: PLICA_ARRAY(x, n), PLICA_ARRAY(grid, h, w).
// As a result with a `_` dimension, it has room for the product of those sizes.
#define PLICA_ARRAY(pointer, ...) PLICA_SHAPED(pointer, PLICA_TYPE_OF(pointer), __VA_ARGS__)

// One value: PLICA_SCALAR(&total).
#define PLICA_SCALAR(pointer) plica_packed(PLICA_ADDRESS(pointer), PLICA_TYPE_OF(pointer), 0, NULL)

// One member of each of `count` structs: PLICA_FIELD(particles, x, n). It may be an array with up to three axes.
#define PLICA_FIELD(structs, member, count) PLICA_MEMBER((structs)->member, PLICA_SIZE(count), sizeof *(structs))

// An array of structs, as a list with one item for each of up to 16 members, in the order of the program's fields:
// plica_array args[] = {PLICA_STRUCTS(particles, n, pos, vel, mass), PLICA_SCALAR(&dt)}. `structs` and `count` are
// evaluated once for each member.
#define PLICA_STRUCTS(structs, count, ...) \
    PLICA_PICK(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(structs, count, __VA_ARGS__)

// Tells GCC that a view of a result that has no value yet is no mistake.
#if __GNUC__ >= 11 && !defined(__clang__)
#define PLICA_UNREAD __attribute__((access(none, 1)))
#else
#define PLICA_UNREAD
#endif

// What PLICA_ARRAY and PLICA_SCALAR call, for when the type or rank is known only at run time.
PLICA_UNREAD static inline plica_array plica_packed(const void *data, int32_t type, size_t rank, const int64_t *shape) {
    plica_array array = {(void *)(uintptr_t)data, type, (int32_t)rank, 0, {0}, {0}, 1, {NULL}};
    for (size_t axis = 0; axis < rank && axis < PLICA_MAX_RANK; axis++) {
        array.shape[axis] = shape[axis];
        array.capacity = (int64_t)((uint64_t)array.capacity * (uint64_t)shape[axis]);
    }
    return array;
}

// `count` elements that are `stride` bytes apart.
PLICA_UNREAD static inline plica_array plica_spaced(const void *data, int32_t type, int64_t count, int64_t stride) {
    plica_array array = {(void *)(uintptr_t)data, type, 1, PLICA_STRIDED, {count}, {stride}, 0, {NULL}};
    return array;
}

// What PLICA_FIELD calls. `sizes` has the bytes of the member, and then for each of its axes those of one item along
// it.
PLICA_UNREAD static inline plica_array plica_members(const void *data, int32_t type, int64_t count, int64_t stride,
                                                     int axes, const size_t *sizes) {
    plica_array array = plica_spaced(data, type, count, stride);
    for (; array.rank <= axes; array.rank++) {
        array.shape[array.rank] = (int64_t)(sizes[array.rank - 1] / sizes[array.rank]);
        array.strides[array.rank] = (int64_t)sizes[array.rank];
    }
    return array;
}

// Frees the memory of a PLICA_ALLOCATE result, which may outlive its program and context.
// The struct can then be used again. Any other array is left alone.
PLICA_API void plica_array_release(plica_array *array);

// ---- Contexts ----

// Threads and memory that programs share. Wherever one is asked for, NULL is the process's default.
typedef struct plica_context plica_context;

typedef void plica_task(void *state, int index);

// The host's own threads and memory, for the library to use in place of its own. Any thread may call these functions.
typedef struct plica_host {
    // Runs task(state, index) once for each index below `count`, which is at most the context's threads, and returns
    // when all have ended. Tasks share the work among themselves and never wait for each other, so any order will do,
    // on any number of threads. May be NULL.
    void (*parallel_for)(void *user, int count, plica_task *task, void *state);

    // The memory of arrays and scratch; `allocate` returns NULL to refuse. Give both or neither.
    void *(*allocate)(void *user, size_t bytes, size_t alignment);
    void (*release)(void *user, void *memory, size_t bytes);

    void *user; // must last until the context has ended and its PLICA_ALLOCATE results are released
} plica_host;

// Zero is the default for each field. Later versions add fields only at the end.
typedef struct plica_options {
    int32_t threads;        // counting the caller; by default PLICA_THREADS, OMP_NUM_THREADS or the usable cores
    uint64_t memory_limit;  // bytes that the library may hold for arrays; by default the machine's memory
    const char *cache;      // a folder for machine code, or "off"; by default PLICA_CACHE, or else XDG_CACHE_HOME/plica
    const plica_host *host; // is copied
    const char *device;     // "cpu", or "cuda" for an NVIDIA GPU; by default PLICA_DEVICE, or else "cpu"
    void *stream;           // the CUstream or cudaStream_t for all kernels on that GPU; NULL is CUDA's default stream
    const char *path;       // folders for `import` to search, with colons between them; by default PLICA_PATH
    uint32_t gpu;           // its number, counting round the visible ones; by default the process's own, or the first
} plica_options;

// `options` may be NULL. Threads start when a call first needs them.
PLICA_API plica_status plica_context_create(const plica_options *options, plica_context **context);

// A call from C or C++ also passes the size of the options, so that a program keeps running on a library with more of
// them. Other languages should do the same: the function above reads no further than `stream`.
PLICA_API plica_status plica_context_create_sized(size_t size, const plica_options *options, plica_context **context);
#define plica_context_create(...) plica_context_create_sized(sizeof(plica_options), __VA_ARGS__)

// Gives up the caller's hold on `context`; it ends with the last of its programs. NULL is ignored.
PLICA_API void plica_context_free(plica_context *context);

// The threads that a call may use, counting the caller; 0, with an error, if the default context cannot be made.
PLICA_API int plica_context_threads(plica_context *context);

// Gives back the memory that the context keeps for reuse. Calls may be running.
PLICA_API plica_status plica_context_trim(plica_context *context);

// CUDA's number for the one GPU that all of the process's contexts use, or -1 if none has been opened.
PLICA_API int plica_gpu_in_use(void);

// These copy an array to the context's GPU and back, and return when it is there. The one on the GPU is marked
// PLICA_ON_DEVICE. `to` has the same type and shape, or else is marked PLICA_ALLOCATE and is filled in as a result is.
PLICA_API plica_status plica_upload(plica_context *context, const plica_array *from, plica_array *to);
PLICA_API plica_status plica_download(plica_context *context, const plica_array *from, plica_array *to);

// ---- Foreign functions ----

// The body of an `extern fn`. Every array is packed in row-major order and lasts until it returns. It only reads
// `args`, and fills the memory of `results`, which have their declared shapes. Any status but PLICA_OK ends the call
// with it.
typedef plica_status plica_callback(void *user, const plica_array *args, int arg_count, plica_array *results,
                                    int result_count);

// Supplies `extern fn name` to the programs that are compiled from now on, as a step between kernels. Each use runs
// exactly once, in program order, on the thread that is in plica_call() or plica_wait(). It may call the library.
PLICA_API plica_status plica_bind(plica_context *context, const char *name, plica_callback *callback, void *user);

// Supplies an `extern fn` from scalars to one scalar, for use anywhere: plica_bind_scalar(NULL, "j0",
// PLICA_FUNCTION(j0)). `function` has the C types that match the declaration. It must be pure, since any thread may
// call it, in any order and any number of times; but it never gets arguments that the program would not have given it.
PLICA_API plica_status plica_bind_scalar(plica_context *context, const char *name, void (*function)(void));
#define PLICA_FUNCTION(function) ((void (*)(void))(function))

// Gets one line of a program's `print`, without a newline. Any thread may call it, and several at once. It must not
// call the library.
typedef void plica_printer(void *user, const char *line);

// Takes the lines of the programs that are compiled from now on. NULL sends them to standard error, as at first.
PLICA_API plica_status plica_bind_printer(plica_context *context, plica_printer *printer, void *user);

// ---- Programs ----

typedef struct plica_program plica_program;
typedef struct plica_function plica_function;

// Checks and plans every `export fn` of `source`, which is copied. After an error `*program` is NULL.
PLICA_API plica_status plica_compile(plica_context *context, const char *source, plica_program **program);

// The same for the file at `path`, which messages then name.
PLICA_API plica_status plica_compile_file(plica_context *context, const char *path, plica_program **program);

// Both again, with other values for some of the program's `const`s and `type`s. Each of `defines` is a name and one
// literal or type, as in "ORDER=8" or "Real=f32". A name that the program does not declare is an error.
PLICA_API plica_status plica_compile_with(plica_context *context, const char *source, const char *const *defines,
                                          int define_count, plica_program **program);
PLICA_API plica_status plica_compile_file_with(plica_context *context, const char *path, const char *const *defines,
                                               int define_count, plica_program **program);

// Frees the program and its functions. No call may be running. NULL is ignored.
PLICA_API void plica_program_free(plica_program *program);

// The `export fn` of that name, which the program owns; or NULL, with an error that lists the exports.
PLICA_API const plica_function *plica_find(const plica_program *program, const char *name);

// The program's exports in source order, and NULL past the last.
PLICA_API const plica_function *plica_function_at(const plica_program *program, int index);

// One flattened parameter or result.
typedef struct plica_parameter {
    const char *name; // "x", "pair.1"; for results "result", "result.0"
    const char *text; // its type as declared: "f64[n + 1]"
    int32_t type;
    int32_t rank;
    bool open;  // a dimension is `_`
    bool inout; // the call leaves a new value in this argument
} plica_parameter;

typedef struct plica_signature {
    const char *name;
    const plica_parameter *parameters;
    const plica_parameter *results;
    int parameter_count;
    int result_count;
    int inout_count; // of the parameters
    bool prints;     // it has a `print`
} plica_signature;

// What `function` takes and gives. The program owns it.
PLICA_API const plica_signature *plica_function_signature(const plica_function *function);

// Makes machine code now, for packed arrays with long rows, so that the first call need not.
// Code for other layouts, and for results larger than the cache, is made by the first call that meets them.
PLICA_API plica_status plica_prepare(const plica_function *function);

// Runs `function` and returns when every result is complete. Any number of threads may call at once.
//
// `args` is only read, save for the elements of an `inout` argument. Such an argument may share no byte with another
// or with a result, and its elements are unspecified after an error. A result is written in one of three ways:
// - into the caller's memory, which must have the right shape; bytes between strided elements stay untouched;
// - if it has a `_` dimension, packed into `capacity` elements at `data`, with `shape` receiving its size, also when
//   the capacity is too small (PLICA_ERROR_SHAPE);
// - with PLICA_ALLOCATE (and every other field zero at first), into memory that later calls reuse or replace and
//   plica_array_release() frees.
//
// A result may overlap an argument: the outcome is as if the arguments were read first, and a failed call leaves them
// whole. After an error the contents of other results are unspecified.
PLICA_API plica_status plica_call(const plica_function *function, const plica_array *args, int arg_count,
                                  plica_array *results, int result_count);

// A call that runs in the background.
typedef struct plica_future plica_future;

// Starts plica_call() on a thread of its own. The structs in `args` are copied; their elements, `results` and the
// program must last until plica_wait(), which reports the call's errors. After an error here `*future` is NULL.
PLICA_API plica_status plica_submit(const plica_function *function, const plica_array *args, int arg_count,
                                    plica_array *results, int result_count, plica_future **future);

// Runs the call's bound steps, waits for its end, frees the future and returns the call's status. Call it exactly once.
PLICA_API plica_status plica_wait(plica_future *future);

// Whether the call has ended, or has come to a bound step and so can go no further without plica_wait().
PLICA_API bool plica_ready(plica_future *future);

// Asks the call to stop, and returns at once; plica_wait() then gives PLICA_ERROR_CANCELLED unless the call was as good
// as over. Any thread may ask, if it knows that plica_wait() cannot free the future first. NULL is ignored.
PLICA_API void plica_cancel(plica_future *future);

// Is told of a call as it begins, and of NULL as it ends. Until that second notice returns, any thread may give
// `future` to plica_cancel(), but to nothing else.
typedef void plica_observer(void *user, plica_future *future);

// plica_call(), still on this thread, but open to cancellation. `observer` gets both notices on this thread, or
// neither.
PLICA_API plica_status plica_call_cancellable(const plica_function *function, const plica_array *args, int arg_count,
                                              plica_array *results, int result_count, plica_observer *observer,
                                              void *user);

typedef enum plica_listing {
    PLICA_PLAN,     // the fused steps, with each kernel's name, source lines and free variables
    PLICA_LLVM,     // each kernel's optimised LLVM IR, as plica_prepare() makes it
    PLICA_ASSEMBLY, // the same as assembly for this machine
    PLICA_STEPS,    // what a recorder's latest call ran: each kernel's launches, variant, lanes, tiles and arrays
    PLICA_PROFILE,  // that call's time, launches and bytes, by source line
} plica_listing;

// Describes how `function` runs. The caller passes `*text` to free().
PLICA_API plica_status plica_explain(const plica_function *function, plica_listing listing, char **text);

// Makes a function that does what `function` does, and keeps a record of its latest call for plica_explain(). It takes
// one call at a time. After an error `*recorder` is NULL.
PLICA_API plica_status plica_recorder_create(const plica_function *function, plica_function **recorder);

// Frees a recorder, which must be done before its program is freed. No call may be running. NULL is ignored.
PLICA_API void plica_recorder_free(plica_function *recorder);

// ---- What the array macros are made of, in C++ and in C ----

// clang-format off
#define PLICA_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) PLICA_FIELDS_##count
#define PLICA_FIELDS_1(s, n, m) PLICA_FIELD(s, m, n)
#define PLICA_FIELDS_2(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_1(s, n, __VA_ARGS__)
#define PLICA_FIELDS_3(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_2(s, n, __VA_ARGS__)
#define PLICA_FIELDS_4(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_3(s, n, __VA_ARGS__)
#define PLICA_FIELDS_5(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_4(s, n, __VA_ARGS__)
#define PLICA_FIELDS_6(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_5(s, n, __VA_ARGS__)
#define PLICA_FIELDS_7(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_6(s, n, __VA_ARGS__)
#define PLICA_FIELDS_8(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_7(s, n, __VA_ARGS__)
#define PLICA_FIELDS_9(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_8(s, n, __VA_ARGS__)
#define PLICA_FIELDS_10(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_9(s, n, __VA_ARGS__)
#define PLICA_FIELDS_11(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_10(s, n, __VA_ARGS__)
#define PLICA_FIELDS_12(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_11(s, n, __VA_ARGS__)
#define PLICA_FIELDS_13(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_12(s, n, __VA_ARGS__)
#define PLICA_FIELDS_14(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_13(s, n, __VA_ARGS__)
#define PLICA_FIELDS_15(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_14(s, n, __VA_ARGS__)
#define PLICA_FIELDS_16(s, n, m, ...) PLICA_FIELD(s, m, n), PLICA_FIELDS_15(s, n, __VA_ARGS__)
// clang-format on

#ifdef __cplusplus
}

extern "C++" {
#include <array>
#include <complex>

template <class Element> struct plica_element;
template <class Element> struct plica_element<const Element> : plica_element<Element> {};
template <class Element> struct plica_element<Element &> : plica_element<Element> {};

#define PLICA_ASSOCIATE(element, code)           \
    template <> struct plica_element<element> {  \
        static constexpr plica_type type = code; \
    };
PLICA_ELEMENTS(PLICA_ASSOCIATE)
PLICA_ASSOCIATE(std::complex<float>, PLICA_C64)
PLICA_ASSOCIATE(std::complex<double>, PLICA_C128)

#define PLICA_TYPE_OF(pointer) plica_element<decltype(*(pointer))>::type
#define PLICA_SIZE(size) static_cast<int64_t>(size)
#define PLICA_ADDRESS plica_address
#define PLICA_SHAPED plica_shaped
#define PLICA_MEMBER(member, count, stride) plica_member(&(member), count, stride)

template <class Element> const void *plica_address(Element *data) {
    return data;
}

template <class Element, class... Sizes> plica_array plica_shaped(Element *data, plica_type type, Sizes... sizes) {
    const int64_t shape[] = {PLICA_SIZE(sizes)...};
    return plica_packed(data, type, sizeof...(sizes), shape);
}

// `Sizes` are the bytes of the arrays around the item.
template <class Item, size_t... Sizes> struct plica_nesting {
    static plica_array view(const void *data, int64_t count, int64_t stride) {
        static_assert(sizeof...(Sizes) < PLICA_MAX_RANK, "the member has too many axes");
        const size_t sizes[] = {Sizes..., sizeof(Item)};
        return plica_members(data, plica_element<Item>::type, count, stride, sizeof...(Sizes), sizes);
    }
};
template <class Item, size_t Count, size_t... Sizes>
struct plica_nesting<Item[Count], Sizes...> : plica_nesting<Item, Sizes..., Count * sizeof(Item)> {};
template <class Item, size_t Count, size_t... Sizes>
struct plica_nesting<std::array<Item, Count>, Sizes...> : plica_nesting<Item[Count], Sizes...> {};

template <class Member> plica_array plica_member(const Member *first, int64_t count, int64_t stride) {
    return plica_nesting<Member>::view(first, count, stride);
}
}
#else
#define PLICA_ASSOCIATE(element, code) , element : code
#define PLICA_TYPE_OF(pointer) _Generic(*(pointer)PLICA_ELEMENTS(PLICA_ASSOCIATE))
#define PLICA_SIZE(size) ((int64_t)(size))

// Clang concludes that a variable is never written if its address goes straight to a const parameter.
#define PLICA_ADDRESS(pointer) ((const void *){pointer})

// A comma turns an array into a pointer. PLICA_ITEM is an array's first item, and anything else itself.
#define PLICA_IS_ARRAY(x) (!__builtin_types_compatible_p(__typeof__(x), __typeof__((void)0, (x))))
#define PLICA_ITEM(x) (*__builtin_choose_expr(PLICA_IS_ARRAY(x), (x), &(x)))
#define PLICA_MEMBER(x, count, stride) PLICA_NESTED(x, PLICA_ITEM(x), PLICA_ITEM(PLICA_ITEM(x)), count, stride)
#define PLICA_NESTED(x, y, z, count, stride)                                 \
    plica_members(&(x), PLICA_TYPE_OF(&PLICA_ITEM(z)), count, stride,        \
                  PLICA_IS_ARRAY(x) + PLICA_IS_ARRAY(y) + PLICA_IS_ARRAY(z), \
                  (const size_t[]){sizeof(x), sizeof(y), sizeof(z), sizeof(PLICA_ITEM(z))})

// The sizes are counted as long doubles, to which any integer converts without a warning.
#define PLICA_SHAPED(pointer, type, ...)                                                                   \
    plica_packed(PLICA_ADDRESS(pointer), type, sizeof((long double[]){__VA_ARGS__}) / sizeof(long double), \
                 PLICA_SHAPE(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0))
#define PLICA_SHAPE(a, b, c, d, e, f, g, h, ...)                                                                 \
    ((const int64_t[]){PLICA_SIZE(a), PLICA_SIZE(b), PLICA_SIZE(c), PLICA_SIZE(d), PLICA_SIZE(e), PLICA_SIZE(f), \
                       PLICA_SIZE(g), PLICA_SIZE(h)})
#endif

#endif
