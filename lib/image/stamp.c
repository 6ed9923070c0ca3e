// mk/library.mk defines SOURCE_HASH.
#include "lib/image/image.h"

const char image_stamp[] = PLICA_VERSION " (" SOURCE_HASH ")";
