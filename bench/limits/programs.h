// Programs of any size, made from patterns: those past each limit of the language, and those that are merely long.
#ifndef PLICA_BENCH_LIMITS_PROGRAMS_H
#define PLICA_BENCH_LIMITS_PROGRAMS_H

// In `pattern`, what stands between two `$` is repeated `count` times. There `#` is the number of the repeat, from 1,
// and `?` is one less. `@` is the count, and `~` is a name of 100,000 letters.
typedef struct Sample {
    const char *name, *pattern;
    int count;
    const char *refusal; // a part of the message, if it is past a limit
} Sample;

// Each ends with a row of zeros. The long programs have about 1,000 lines.
extern const Sample excessive_programs[], long_programs[];

// The caller frees it.
char *sample_text(const char *pattern, int count);

#endif
