// The names of versions, statuses, types and errors.
#include "lib/ir/ir.h"

const char *plica_version(void) {
    return PLICA_VERSION;
}

const char *plica_last_error(void) {
    return error_message();
}

const char *plica_status_name(plica_status status) {
    static const char *const names[] = {"OK",     "COMPILE", "ARGUMENT", "SHAPE",  "INDEX",     "DIVIDE",  "ASSERT",
                                        "MEMORY", "LIMIT",   "EXTERN",   "DEVICE", "CANCELLED", "INTERNAL"};
    return status <= PLICA_ERROR_INTERNAL ? names[status] : "UNKNOWN";
}

const char *plica_type_name(int32_t type) {
    return is_type(type) ? type_name((Type)type) : NULL;
}

size_t plica_type_size(int32_t type) {
    return plica_type_name(type) ? (size_t)type_size((Type)type) : 0;
}
