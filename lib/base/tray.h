// A permute that tallies leaves its places on a tray, as bytes, for the runtime to count.
#ifndef PLICA_BASE_TRAY_H
#define PLICA_BASE_TRAY_H

enum {
    MOST_TALLIED_BINS = 256,
    TALLY_LENGTH = 8192,               // at which a tray is full
    LONGEST_TALLY = TALLY_LENGTH + 64, // with the vector that filled it
    TALLY_ROOM = LONGEST_TALLY + 512,  // with the padding that counting adds
};

#endif
