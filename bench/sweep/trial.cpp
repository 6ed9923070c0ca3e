#include "bench/sweep/trial.hpp"

#include "bench/sweep/inputs.hpp"
#include "bench/sweep/walk.hpp"

extern "C" {
#include "bench/clock.h"
}

#include <cstring>
#include <map>
#include <stdexcept>

namespace {

// ---- The program ----

std::string replaced(std::string text, const std::string &mark, const std::string &value) {
    for (size_t at; (at = text.find(mark)) != std::string::npos;)
        text.replace(at, mark.size(), value);
    return text;
}

std::map<std::string, std::string> placeholders(int32_t type, int rank) {
    static const char *const outer[] = {"", "h,", "h, p,", "h, p, q,"}, *const inner[] = {"", "[n]", "[p, n]",
                                                                                          "[p, q, n]"};
    std::string name = plica_type_name(type), rows = outer[rank - 1];
    return {{"$T", name},
            {"$W", name[0] == 'f'   ? name
                   : name[0] == 'u' ? "u64"
                                    : "i64"},
            {"$F", name[0] == 'f' ? name : "f64"},
            {"$U", "u" + name.substr(1)},
            {"$S", rank > 1 ? rows + " n" : "n"},
            {"$O", rows},
            {"$R", rank > 1 ? "[" + rows + "]" : ""},
            {"$C", inner[rank - 1]}};
}

void require(plica_status status) {
    if (status != PLICA_OK)
        throw std::runtime_error(plica_last_error());
}

// Layouts share a program, and so the code for packed arrays.
const plica_function *compile(const std::string &source) {
    static std::map<std::string, plica_program *> programs;
    plica_program *&program = programs[source];
    if (!program)
        require(plica_compile(nullptr, source.c_str(), &program));
    return plica_find(program, "main");
}

// ---- Checking ----

template <class T> bool agree(T result, T answer) {
    if constexpr (IS_FLOAT<T>)
        return std::abs(result - answer) <= (sizeof(T) == 4 ? 1e-5 : 1e-11) * (1 + std::abs(answer));
    return result == answer;
}

int64_t element_count(const plica_array &array) {
    return plica_packed(nullptr, array.type, array.rank, array.shape).capacity;
}

template <class T> std::string text_of(T element) {
    return std::to_string(static_cast<std::conditional_t<std::is_integral_v<T>, T, double>>(element));
}

template <class T> void check_elements(const T *result, const T *answer, int64_t count) {
    if (memcmp(result, answer, count * sizeof(T)) == 0)
        return;
    auto [got, wanted] = std::mismatch(result, result + count, answer, agree<T>);
    if (got != result + count)
        throw std::runtime_error("element " + std::to_string(got - result) + " of " + std::to_string(count) + " is " +
                                 text_of(*got) + ", not " + text_of(*wanted));
}

// ---- One size ----

struct Call {
    const plica_function *function;
    const plica_signature &signature = *plica_function_signature(function);
    Task task = {};
    plica_array results[MOST_RESULTS] = {};

    void run(const plica_array *inputs) {
        require(plica_call(function, inputs, signature.parameter_count, results, signature.result_count));
    }

    void pose(const Grid &grid) {
        static Buffer answers[MOST_RESULTS];
        task.grid = grid;
        for (int i = 0; i < signature.parameter_count; i++)
            task.inputs[i] = make_input(signature.parameters[i], grid);
        if (!task.inputs[1].data)
            task.inputs[1] = task.inputs[0]; // MAP() reads two
        for (int i = 0; i < MOST_RESULTS; i++)
            task.answers[i] = answers[i].reserve((3 * grid.size + 4096) * sizeof(int64_t));
    }

    // A first call compiles and tells the shapes. Timed calls then write to the kind of memory that the loop does.
    void place_results() {
        static Buffer buffers[MOST_RESULTS];
        std::fill_n(results, MOST_RESULTS, plica_array{.flags = PLICA_ALLOCATE});
        run(task.inputs);
        for (int i = 0; i < signature.result_count; i++) {
            plica_array placed = plica_packed(nullptr, results[i].type, results[i].rank, results[i].shape);
            placed.capacity = std::max(placed.capacity, signature.results[i].open ? task.grid.size : 0);
            size_t bytes = placed.capacity * plica_type_size(placed.type);
            placed.data = memset(buffers[i].reserve(bytes), 0xa5, bytes);
            memset(task.answers[i], 0x5a, bytes); // so that the loop meets no page faults either
            plica_array_release(&results[i]);
            results[i] = placed;
        }
    }

    // If the first input is `inout`, the function and the loop each get a copy, and the loop's is its first answer.
    void copy_inout() {
        static Buffer buffer;
        size_t bytes = task.grid.size * plica_type_size(task.inputs[0].type);
        memcpy(task.answers[0], task.inputs[0].data, bytes);
        task.inputs[0].data = memcpy(buffer.reserve(bytes), task.inputs[0].data, bytes);
    }

    void check() const {
        if (signature.inout_count)
            with_type(task.inputs[0].type, [&]<class T>(T) {
                check_elements(static_cast<T *>(task.inputs[0].data), static_cast<T *>(task.answers[0]),
                               task.grid.size);
            });
        for (int i = 0; i < signature.result_count; i++) {
            int64_t count = element_count(results[i]);
            if (signature.results[i].open && count != task.lengths[i])
                throw std::runtime_error(std::to_string(count) + " elements, not " + std::to_string(task.lengths[i]));
            with_type(part_of(results[i].type), [&]<class T>(T) {
                int64_t parts = count * plica_type_size(results[i].type) / sizeof(T);
                check_elements(static_cast<T *>(results[i].data), static_cast<T *>(task.answers[i]), parts);
            });
        }
    }

    plica_array repack(int index) const {
        static Buffer buffers[MOST_INPUTS];
        plica_array array = task.inputs[index];
        if (!is_laid_out(signature.parameters[index]))
            return array;
        array.data = buffers[index].reserve(task.grid.size * plica_type_size(array.type));
        array.flags = 0;
        Task copy = {task.grid, {task.inputs[index], task.inputs[index]}, {array.data}};
        auto copy_as = [&]<class E>(E) { run_loop<E, false, decltype(MAP(T, x))>(copy); };
        if (array.type == PLICA_C128)
            copy_as(std::complex<double>{});
        else
            with_type(array.type == PLICA_C64 ? PLICA_U64 : array.type, copy_as);
        return array;
    }

    void run_repacked() {
        plica_array inputs[MOST_INPUTS];
        for (int i = 0; i < signature.parameter_count; i++)
            inputs[i] = repack(i);
        run(inputs);
    }
};

template <class Action> double nanoseconds_of(Action action, double seconds) {
    return 1e9 * best_time([](void *state) { (*static_cast<Action *>(state))(); }, &action, seconds);
}

Timing time_size(const Trial &trial, int64_t size) {
    Call call = {compile(trial_source(trial))};
    call.pose(make_grid(trial.shape, trial.layout, size));
    if (call.signature.inout_count)
        call.copy_inout();
    call.place_results();
    double seconds = trial.operation->only_size > 100000 ? 0.1
                     : size < 100000                     ? 0.0003
                                                         : 0.0015,
           count = call.task.grid.size;
    Loop *loop = trial.layout == PACKED ? trial.instance.packed : trial.instance.strided;
    Timing timing = {nanoseconds_of([&] { call.run(call.task.inputs); }, seconds) / count,
                     nanoseconds_of([&] { loop(call.task); }, seconds) / count};
    call.check();
    if (trial.layout != PACKED) {
        call.run_repacked();
        timing.repacked = nanoseconds_of([&] { call.run_repacked(); }, seconds) / count;
        call.check();
    }
    return timing;
}

} // namespace

std::string trial_source(const Trial &trial) {
    std::string source = "export fn main" + trial.operation->source;
    for (const auto &[mark, value] : placeholders(trial.instance.type, rank_of(trial.shape)))
        source = replaced(source, mark, value);
    return replaced(source, ",]", "]");
}

void trial_run(Trial &trial) try {
    trial.started = true;
    int64_t only_size = trial.operation->only_size;
    for (int power = LEAST_POWER; power < POWER_COUNT; power++)
        if (trial.wanted[power])
            trial.timings[power] = time_size(trial, only_size ? only_size : std::llround(std::pow(10, power)));
    trial.passed = true;
} catch (const std::runtime_error &error) {
    snprintf(trial.failure, sizeof trial.failure, "%s", error.what());
}
