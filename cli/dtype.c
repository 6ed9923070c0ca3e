#include "cli/dtype.h"

#include "cli/array.h"

#include <stdlib.h>
#include <string.h>

// Each type's letters and names, between spaces. Those of NumPy 1 are included.
static const char *const SPELLINGS[] = {
    [PLICA_BOOL] = " ? bool bool_ bool8 ",
    [PLICA_I8] = " b int8 byte ",
    [PLICA_I16] = " h int16 short ",
    [PLICA_I32] = " i int32 intc ",
    [PLICA_I64] = " l q n p int64 int int_ int0 intp long longlong ",
    [PLICA_U8] = " B uint8 ubyte ",
    [PLICA_U16] = " H uint16 ushort ",
    [PLICA_U32] = " I uint32 uintc ",
    [PLICA_U64] = " L Q N P uint64 uint uint0 uintp ulong ulonglong ",
    [PLICA_F32] = " f float32 single ",
    [PLICA_F64] = " d float64 float float_ double ",
    [PLICA_C64] = " F complex64 csingle singlecomplex ",
    [PLICA_C128] = " D complex128 complex complex_ cdouble cfloat ",
    [PLICA_F16] = " e float16 half ",
};

// Types that Plica lacks. Here a letter also stands for itself with any size or unit, as in "U12" and "M8[s]".
static const struct {
    const char *spellings, *description;
} LACKED[] = {
    {" g f12 f16 float96 float128 longdouble G c24 c32 complex256 clongdouble ", "extended precision"},
    {" S U T a c str str_ bytes bytes_ unicode ", "strings"},
    {" O object object_ ", "Python objects"},
    {" m M datetime64 timedelta64 ", "dates or durations"},
};

static bool is_among(const char *spellings, const char *word, size_t length) {
    for (const char *space = spellings; space[1]; space = strchr(space + 1, ' '))
        if (strcspn(space + 1, " ") == length && strncmp(space + 1, word, length) == 0)
            return true;
    return false;
}

// A letter for the kind and then a size in bytes, as in "f8".
static bool is_code_of(int32_t type, const char *word) {
    char *end;
    return *word == (char)kind_of(type) && strtoul(word + 1, &end, 10) == plica_type_size(type) && !*end;
}

static const char *describe(const char *word) {
    bool has_size = *word && word[1] >= '0' && word[1] <= '9';
    for (size_t i = 0; i < sizeof LACKED / sizeof *LACKED; i++)
        if (is_among(LACKED[i].spellings, word, strlen(word)) || (has_size && is_among(LACKED[i].spellings, word, 1)))
            return LACKED[i].description;
    return "unknown elements";
}

// As NumPy writes them: "S8", "U8", "M8[s]", and "V8" for padding.
static int64_t lacked_size(const char *word) {
    bool is_sized = *word && *word != 'O' && word[1] >= '0' && word[1] <= '9';
    long long count = is_sized ? strtoll(word + 1, NULL, 10) : -1;
    return count < 0 || count > INT32_MAX ? -1 : *word == 'U' ? 4 * count : count;
}

Dtype dtype_parse(const char *text) {
    const char *word = text + (*text && strchr("<>|=", *text));
    for (int32_t type = FIRST_TYPE; is_type(type); type++)
        if (is_code_of(type, word) || is_among(SPELLINGS[type], word, strlen(word)))
            return (Dtype){type, .big_endian = *text == '>', .size = (int64_t)plica_type_size(type)};
    return (Dtype){.size = lacked_size(word), .description = describe(word)};
}
