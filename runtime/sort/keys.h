// From elements to keys and back. Part of instance.h. Floats are handled as bits, so no mode or NaN can disturb them.

#if WORD_SIZE == 4
#define KEY_TYPES(X, call) \
    X(PLICA_BOOL, call)    \
    X(PLICA_I8, call)      \
    X(PLICA_U8, call) X(PLICA_I16, call) X(PLICA_U16, call) X(PLICA_I32, call) X(PLICA_U32, call) X(PLICA_F32, call)
#define INFINITY_BITS UINT32_C(0x7f800000)
#else
#define KEY_TYPES(X, call) X(PLICA_I64, call) X(PLICA_U64, call) X(PLICA_F64, call)
#define INFINITY_BITS UINT64_C(0x7ff0000000000000)
#endif

// Makes `call` with TYPE as a constant, so that each type gets a loop of its own.
#define WITH_TYPE(type, call) \
    switch (type) { KEY_TYPES(TYPE_CASE, call) default : __builtin_unreachable(); }
#define TYPE_CASE(name, call)   \
    case name: {                \
        const Type TYPE = name; \
        call;                   \
        break;                  \
    }

INLINE Word load_bits(Type type, const void *data, int64_t index) {
    switch (type_size(type)) {
    case 1: return ((const uint8_t *)data)[index];
    case 2: return ((const uint16_t *)data)[index];
    default: return ((const Word *)data)[index];
    }
}

INLINE void store_bits(Type type, void *data, int64_t index, Word bits) {
    switch (type_size(type)) {
    case 1: ((uint8_t *)data)[index] = (uint8_t)bits; break;
    case 2: ((uint16_t *)data)[index] = (uint16_t)bits; break;
    default: ((Word *)data)[index] = bits;
    }
}

INLINE Word sign_bit(Type type) {
    return type_in(type, SIGNED | FLOATS) ? (Word)1 << (8 * type_size(type) - 1) : 0;
}

// Masks stand in for branches, which would keep the loops from being vectorised.
INLINE Word top_bit_mask(Word word) {
    return -(word >> (8 * WORD_SIZE - 1));
}

INLINE Word negate_where(Word mask, Word word) {
    return (word ^ mask) - mask;
}

// A float's key is its magnitude, up or down from the middle. Both zeros meet there, and every NaN is at the top.
INLINE Word key_of(Type type, Word bits) {
    Word sign = sign_bit(type), magnitude = bits & ~sign;
    if (type == PLICA_BOOL)
        return bits != 0;
    if (!type_in(type, FLOATS))
        return bits ^ sign;
    return (sign + negate_where(top_bit_mask(bits), magnitude)) | top_bit_mask(INFINITY_BITS - magnitude);
}

INLINE Word bits_of(Type type, Word key) {
    Word negative = type_in(type, FLOATS) ? ~top_bit_mask(key) : 0;
    return negate_where(negative, key ^ sign_bit(type)) | (negative & sign_bit(type));
}

INLINE int64_t position_at(Keys keys, bool ordered, int64_t i) {
    return ordered ? keys.order[keys.first + i] : keys.first + i;
}

INLINE KeySpan span_as(Type type, bool ordered, Keys keys) {
    Word least = (Word)-1, most = 0;
    for (int64_t i = 0; i < keys.count; i++) {
        Word key = key_of(type, load_bits(type, keys.data, position_at(keys, ordered, i)));
        least = key < least ? key : least;
        most = key > most ? key : most;
    }
    return (KeySpan){least, most};
}

ROUTINE KeySpan span(const Keys *keys) {
    WITH_TYPE(keys->type, return keys->order ? span_as(TYPE, true, *keys) : span_as(TYPE, false, *keys));
}

INLINE Word loses_bits(Type type, Word bits, Word key) {
    return type_in(type, FLOATS) ? (bits == sign_bit(type)) | (key == (Word)-1) : 0;
}

INLINE bool encode_as(Type type, Keys keys, Word *restrict words) {
    Word lost = 0;
    for (int64_t i = 0; i < keys.count; i++) {
        Word bits = load_bits(type, keys.data, keys.first + i), key = key_of(type, bits);
        words[i] = key;
        lost |= loses_bits(type, bits, key);
    }
    return lost;
}

ROUTINE bool encode(const Keys *keys, void *words) {
    WITH_TYPE(keys->type, return encode_as(TYPE, *keys, words));
}

INLINE void decode_as(Type type, const Word *restrict words, int64_t count, void *restrict values) {
    for (int64_t i = 0; i < count; i++)
        store_bits(type, values, i, bits_of(type, words[i]));
}

ROUTINE void decode(plica_type type, const void *words, int64_t count, void *values) {
    WITH_TYPE(type, decode_as(TYPE, words, count, values));
}

INLINE void pack_as(Type type, bool ordered, Keys keys, Packing packing, uint64_t *restrict words) {
    for (int64_t i = 0; i < keys.count; i++) {
        int64_t position = position_at(keys, ordered, i);
        uint64_t key = key_of(type, load_bits(type, keys.data, position));
        words[i] = (key - packing.base) >> packing.dropped_bits << packing.position_bits | position;
    }
}

ROUTINE void pack(const Keys *keys, Packing packing, uint64_t *words) {
    WITH_TYPE(keys->type,
              keys->order ? pack_as(TYPE, true, *keys, packing, words) : pack_as(TYPE, false, *keys, packing, words));
}

INLINE void narrow_as(Type type, Keys keys, uint8_t base, uint8_t *restrict bytes) {
    for (int64_t i = 0; i < keys.count; i++)
        bytes[i] = (uint8_t)(key_of(type, load_bits(type, keys.data, keys.first + i)) - base);
}

ROUTINE void narrow(const Keys *keys, uint64_t base, uint8_t *bytes) {
    WITH_TYPE(keys->type, narrow_as(TYPE, *keys, (uint8_t)base, bytes));
}

ROUTINE void unpack(int position_bits, const void *restrict words, int64_t count, int64_t *restrict positions) {
    for (int64_t i = 0; i < count; i++)
        positions[i] = (int64_t)(((const Word *)words)[i] & ((UINT64_C(1) << position_bits) - 1));
}
