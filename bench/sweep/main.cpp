// Chooses the sweep's rows from the command line, and runs them.
#include "bench/sweep/inputs.hpp"
#include "bench/sweep/report.hpp"

extern "C" {
#include "bench/memory.h"
#include "bench/process.h"
}

#include <algorithm>
#include <cmath>
#include <cstring>
#include <err.h>
#include <fnmatch.h>
#include <set>

namespace {

const char USAGE[] = "Usage: sweep [quick | every] [source] [FILTER]...\n"
                     "\n"
                     "By default an operation runs for every type on its first shape, packed, and for every shape and\n"
                     "layout with the types taken in turn.\n"
                     "\n"
                     "  quick   two types and two other shapes or layouts, at 10^4 and 10^6\n"
                     "  every   every combination of type, shape and layout\n"
                     "  source  show each row's program\n"
                     "\n"
                     "A FILTER is a type (f32), a shape (vector square cube rank4 short long single), a layout\n"
                     "(packed column field reversed), a size (1e2 to 1e6, 1e8), or an operation ('sum*'):\n";

enum { EXIT_USAGE = 2, QUICK_COUNT = 2 };

// These run at 10^8 too, for their first type.
const std::set<std::string> SAMPLES = {"add", "sum", "argmax", "scan", "filter", "bincount", "reverse", "stencil_7"};

// An empty set admits everything.
struct Settings {
    std::set<std::string> modes;
    std::set<int> operations, types, shapes, layouts, powers;
};

bool admits(const std::set<int> &chosen, int number) {
    return chosen.empty() || chosen.contains(number);
}

bool choose(std::set<int> &chosen, const char *word, int first, int end, auto name_of) {
    bool known = false;
    for (int i = first; i < end; i++)
        if (fnmatch(word, std::string(name_of(i)).c_str(), 0) == 0)
            known = true, chosen.insert(i);
    return known;
}

bool take_word(Settings &settings, const char *word) {
    if (std::set<std::string>{"quick", "every", "source"}.contains(word))
        return settings.modes.insert(word), true;
    return choose(settings.operations, word, 0, operations.size(), [](int i) { return operations[i].name; }) ||
           choose(settings.types, word, PLICA_BOOL, PLICA_F16 + 1, plica_type_name) ||
           choose(settings.shapes, word, 0, SHAPE_COUNT, [](int i) { return SHAPE_NAMES[i]; }) ||
           choose(settings.layouts, word, 0, LAYOUT_COUNT, [](int i) { return LAYOUT_NAMES[i]; }) ||
           choose(settings.powers, word, LEAST_POWER, POWER_COUNT, [](int i) { return "1e" + std::to_string(i); });
}

void exit_with_usage(const char *word) {
    printf("%s", USAGE);
    for (size_t i = 0; i < operations.size(); i++)
        printf("%s%s", i % 8 ? " " : "\n  ", operations[i].name.c_str());
    printf("\n");
    if (strcmp(word, "--help") != 0)
        errx(EXIT_USAGE, "nothing is called '%s'", word);
    exit(EXIT_SUCCESS);
}

// ---- Choosing rows ----

using Form = std::pair<Shape, Layout>;

std::vector<Form> list_forms(const Settings &settings, const Operation &operation) {
    std::vector<Form> forms;
    for (Shape shape : operation.shapes)
        for (Layout layout : {PACKED, COLUMN_MAJOR, FIELD, REVERSED}) {
            bool differs = layout != COLUMN_MAJOR || (shape != VECTOR && shape != SINGLE);
            bool exists = layout == PACKED || (operation.instances[0].strided && differs);
            bool usual = layout != REVERSED || shape == operation.shapes[0] || settings.modes.contains("every");
            if (exists && usual && admits(settings.shapes, shape) && admits(settings.layouts, layout))
                forms.emplace_back(shape, layout);
        }
    return forms;
}

bool wants_power(const Settings &settings, const Operation &operation, int power, bool is_first) {
    if (operation.only_size)
        return power == static_cast<int>(std::log10(operation.only_size)) && admits(settings.powers, power);
    if (power > USUAL_POWER && !(power == SAMPLE_POWER && is_first && SAMPLES.contains(operation.name)))
        return false;
    if (settings.powers.empty() && settings.modes.contains("quick"))
        return power == JUDGED_POWER || power == USUAL_POWER;
    return admits(settings.powers, power);
}

// `turn` differs between operations, so that together they meet every pairing.
bool wants_pair(const Settings &settings, size_t type, size_t types, size_t form, size_t forms, size_t turn) {
    if (settings.modes.contains("every"))
        return true;
    bool quick = settings.modes.contains("quick");
    if (form == 0)
        return !quick || type < QUICK_COUNT;
    size_t spacing = quick ? std::max<size_t>(forms / QUICK_COUNT, 1) : 1;
    return type == (form / spacing + turn) % types && (form + turn) % spacing == 0;
}

void list_trials(const Settings &settings, int number, std::vector<Trial> &trials) {
    const Operation &operation = operations[number];
    std::vector<Instance> instances = operation.instances;
    std::erase_if(instances, [&](const Instance &instance) { return !admits(settings.types, instance.type); });
    std::vector<Form> forms = list_forms(settings, operation);
    for (size_t form = 0; form < forms.size(); form++)
        for (size_t type = 0; type < instances.size(); type++) {
            Trial trial = {&operation, instances[type], forms[form].first, forms[form].second};
            for (int power = LEAST_POWER; power < POWER_COUNT; power++)
                trial.wanted[power] = wants_power(settings, operation, power, form + type == 0);
            if (std::ranges::count(trial.wanted, true) &&
                wants_pair(settings, type, instances.size(), form, forms.size(), number))
                trials.push_back(trial);
        }
}

// ---- Running them ----

// Runs the leading trials, as far as they are of one operation.
void run_operation(void *state) {
    auto trials = *static_cast<std::span<Trial> *>(state);
    for (Trial &trial : trials)
        if (trial.operation == trials[0].operation)
            trial_run(trial);
}

// Each operation has a process, and after a crash the next one takes up the rest.
void run_trials(std::span<Trial> trials) {
    for (size_t i = 0; i < trials.size(); i++)
        if (std::span<Trial> rest = trials.subspan(i); !trials[i].started) {
            show_progress(trials[i].operation->name.c_str(), i, trials.size());
            run_forked(trials[i].operation->name.c_str(), run_operation, &rest);
        }
}

std::span<Trial> shared_trials(const Settings &settings) {
    std::vector<Trial> trials;
    for (size_t i = 0; i < operations.size(); i++)
        if (admits(settings.operations, i))
            list_trials(settings, i, trials);
    if (trials.empty())
        errx(EXIT_USAGE, "no row passes every filter");
    auto *shared = static_cast<Trial *>(memory_share(trials.size() * sizeof(Trial)));
    return {shared, std::ranges::copy(trials, shared).out};
}

} // namespace

int main(int count, char **words) {
    for (auto add : {add_maps, add_maths, add_complex, add_moves, add_folds, add_scans, add_permutes, add_stencils,
                     add_products, add_matrices, add_statements, add_algorithms})
        add();
    setenv("PLICA_CACHE", "off", true); // thousands of programs would crowd out the user's own
    Settings settings;
    for (int i = 1; i < count; i++)
        if (!take_word(settings, words[i]))
            exit_with_usage(words[i]);
    std::span<Trial> trials = shared_trials(settings);
    if (trials.back().operation - trials.front().operation > 10 && admits(settings.powers, USUAL_POWER))
        prepare_inputs(std::llround(std::pow(10, +USUAL_POWER)));
    run_trials(trials);
    return report(trials, settings.modes.contains("source")) ? EXIT_SUCCESS : EXIT_FAILURE;
}
