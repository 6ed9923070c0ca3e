#include "bench/sweep/report.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace {

const double SLOW = 0.5, LOSING = 0.9, GROWING = 2;
const int POWERS[] = {2, 3, 4, 5, 6, SAMPLE_POWER};

double quotient(double top, double bottom) {
    return bottom > 0 ? top / bottom : 0;
}

// The timing in which `rival` is furthest ahead, from JUDGED_POWER up if there is one.
const Timing &worst_timing(const Trial &trial, double Timing::*rival) {
    const Timing *worst = trial.timings;
    for (int power = POWER_COUNT - 1; power >= LEAST_POWER && (power >= JUDGED_POWER || !worst->plica); power--) {
        const Timing &timing = trial.timings[power];
        if (timing.plica > 0 && (!worst->plica || timing.*rival / timing.plica < worst->*rival / worst->plica))
            worst = &timing;
    }
    return *worst;
}

double worst_ratio(const Trial &trial, double Timing::*rival = &Timing::loop) {
    const Timing &timing = worst_timing(trial, rival);
    return quotient(timing.*rival, timing.plica);
}

double growth(const Trial &trial, double Timing::*who) {
    return quotient(trial.timings[USUAL_POWER].*who, trial.timings[USUAL_POWER - 1].*who);
}

void print_cell(double value) {
    if (value > 0)
        printf(" %6.*f |", value < 0.1 ? 3 : value < 100 ? 2 : 0, value);
    else
        printf(" %6s |", "");
}

void print_heading() {
    printf("Ratios are the loop's time over Plica's. Times are nanoseconds per element, at the worst size.\n\n"
           "| Operation           | Type | Shape  | Layout   |  Worst |  Plica |   Loop |");
    for (int power : POWERS)
        printf("   10^%d |", power);
    printf(" Growth | Loop's | Repack |\n|:--------------------|:-----|:-------|:---------|");
    for (size_t column = 0; column < 6 + std::size(POWERS); column++)
        printf("-------:|");
    printf("\n");
}

void print_row(const Trial &trial) {
    const Timing &worst = worst_timing(trial, &Timing::loop);
    printf("| %-19s | %-4s | %-6s | %-8s |", trial.operation->name.c_str(), plica_type_name(trial.instance.type),
           SHAPE_NAMES[trial.shape], LAYOUT_NAMES[trial.layout]);
    for (double value : {worst_ratio(trial), worst.plica, worst.loop})
        print_cell(value);
    for (int power : POWERS)
        print_cell(quotient(trial.timings[power].loop, trial.timings[power].plica));
    for (double value :
         {growth(trial, &Timing::plica), growth(trial, &Timing::loop), worst_ratio(trial, &Timing::repacked)})
        print_cell(value);
}

void print_failure(const Trial &trial) {
    printf("- FAILED: %s, %s, %s: `%s`: %s\n", trial.operation->name.c_str(), SHAPE_NAMES[trial.shape],
           LAYOUT_NAMES[trial.layout], trial_source(trial).c_str(), *trial.failure ? trial.failure : "crashed or hung");
}

void print_summary(std::span<Trial> trials) {
    double logarithms = 0;
    int slow = 0, losing = 0, growing = 0;
    for (const Trial &trial : trials) {
        logarithms += std::log(worst_ratio(trial));
        slow += worst_ratio(trial) < SLOW;
        losing += trial.layout != PACKED && worst_ratio(trial, &Timing::repacked) < LOSING;
        growing += growth(trial, &Timing::plica) > GROWING * std::max(1.0, growth(trial, &Timing::loop));
    }
    printf("\n- %zu rows; geometric mean of the worst ratios **%.2f**.\n- %d are under %g of the loop's speed.\n"
           "- %d are under %g of the speed of repacking first.\n- %d grow over %g times as much as the loop.\n",
           trials.size(), std::exp(logarithms / trials.size()), slow, SLOW, losing, LOSING, growing, GROWING);
}

} // namespace

bool report(std::span<Trial> trials, bool shows_source) {
    auto failed = std::ranges::stable_partition(trials, &Trial::passed);
    std::span<Trial> passed = trials.first(trials.size() - failed.size());
    std::ranges::sort(passed, {}, [](const Trial &trial) { return worst_ratio(trial); });
    print_heading();
    for (const Trial &trial : passed) {
        print_row(trial);
        printf("%s\n", shows_source ? (" " + trial_source(trial)).c_str() : "");
    }
    if (!passed.empty())
        print_summary(passed);
    std::ranges::for_each(failed, print_failure);
    return failed.empty();
}
