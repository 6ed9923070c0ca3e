// Each thread's latest error message, and the places in source text that messages point at.
#ifndef PLICA_BASE_ERROR_H
#define PLICA_BASE_ERROR_H

#include "plica.h"

// Longer messages are cut short.
enum { MESSAGE_CAPACITY = 4096 };

typedef struct Source {
    const char *name;
    const char *text; // ends with a zero byte
    size_t length;
    int number; // among the files of its program; 0 unless it is imported
} Source;

// Where the text starts, after any byte-order mark.
const char *source_start(const Source *source);

// A line ends with LF, CR LF or CR.
static inline bool ends_line(char byte) {
    return byte == '\n' || byte == '\r';
}

// A byte of a source. Zero is nowhere.
typedef struct Site {
    const Source *source;
    uint32_t offset;
} Site;

// Counts from 1.
int site_line(Site site);

typedef struct LineName {
    char text[128];
} LineName;

// "line 12", or in an imported file "line 12 of eos.plica".
LineName line_name(Site site);

// Sets the message and returns `status`.
plica_status error_set(plica_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

// The same, with the place and its source line. `hint` may be NULL.
//
//     heat.plica:4:19: cannot add f32[n] and f64[n]
//         let total = a + b;
//                       ^ hint
plica_status error_at(plica_status status, Site site, const char *hint, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// Adds to the message.
void error_append(const char *format, ...) __attribute__((format(printf, 1, 2)));

const char *error_message(void);

#endif
