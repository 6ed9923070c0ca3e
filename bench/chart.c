// Bars run left or right from a ratio of 1, on a logarithmic scale.
#include "bench/chart.h"

#include "bench/table.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 760, LEFT = 130, TOP = 76, BOTTOM = 30, BAR = 10, GAP = 9, OCTAVE = 80, KEY_WIDTH = 90 };
enum { LEAST_OCTAVE = -2, GREATEST_OCTAVE = 5 };

static const char *colour(int size) {
    static const char *const colours[] = {"#8fc1e8", "#3d87c4", "#17456e"};
    return colours[size % 3];
}

static double position(double ratio) {
    return LEFT + OCTAVE * (fmin(fmax(log2(ratio), LEAST_OCTAVE), GREATEST_OCTAVE) - LEAST_OCTAVE);
}

static void draw_box(FILE *file, double x, int y, double width, int height, const char *fill) {
    fprintf(file, "<rect x='%.1f' y='%d' width='%.1f' height='%d' fill='%s'/>\n", x, y, width, height, fill);
}

static void draw_heading(FILE *file, const Race *races, int sizes) {
    fprintf(file, "<text x='%d' y='26' font-size='16'>Plica's speed over that of the fastest peer</text>\n", LEFT);
    for (int size = 0; size < sizes; size++) {
        draw_box(file, LEFT + size * KEY_WIDTH, 42, BAR, BAR, colour(size));
        fprintf(file, "<text x='%d' y='51'>n = %s</text>\n", LEFT + size * KEY_WIDTH + BAR + 4,
                size_label(races[size].n).text);
    }
}

static void draw_scale(FILE *file, int height) {
    for (int octave = LEAST_OCTAVE; octave <= GREATEST_OCTAVE; octave++) {
        double ratio = exp2(octave);
        draw_box(file, position(ratio) - 0.5, TOP - GAP, 1, height - TOP - BOTTOM + GAP, octave ? "#ddd" : "#333");
        fprintf(file, "<text x='%.1f' y='%d' text-anchor='middle'>%g&#215;</text>\n", position(ratio),
                height - BOTTOM + 16, ratio);
    }
}

static void draw_bar(FILE *file, double ratio, int y, int size) {
    double start = position(fmin(ratio, 1)), end = position(fmax(ratio, 1));
    draw_box(file, start, y, end - start, BAR - 1, colour(size));
    fprintf(file, "<text x='%.1f' y='%d' font-size='9'>%.2f</text>\n", end + 4, y + BAR - 2, ratio);
}

static void draw_workload(FILE *file, const Race *races, int sizes, int y) {
    fprintf(file, "<text x='%d' y='%d' text-anchor='end'>%s</text>\n", LEFT - 12, y + sizes * BAR / 2 + 4,
            races->workload->name);
    for (int size = 0; size < sizes; size++)
        if (race_ratio(&races[size], PYTHON_PEER) > 0)
            draw_bar(file, race_ratio(&races[size], PYTHON_PEER), y + size * BAR, size);
}

static void draw(FILE *file, const Race *races, int count, int sizes) {
    int pitch = sizes * BAR + GAP, height = TOP + count / sizes * pitch + BOTTOM;
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='12'>\n",
            WIDTH, height);
    draw_box(file, 0, 0, WIDTH, height, "white");
    draw_heading(file, races, sizes);
    draw_scale(file, height);
    for (int i = 0; i < count; i += sizes)
        draw_workload(file, &races[i], sizes, TOP + i / sizes * pitch);
    fprintf(file, "</svg>\n");
}

void write_chart(const char *path, const Race *races, int count, int sizes) {
    FILE *file = fopen(path, "w");
    if (file)
        draw(file, races, count, sizes);
    if (!file || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write %s", path);
}
