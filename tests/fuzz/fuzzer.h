// What libFuzzer calls, and what it offers.
#ifndef PLICA_TESTS_FUZZER_H
#define PLICA_TESTS_FUZZER_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Each changes `data` in place, and returns its new size. The second is libFuzzer's own, which works on bytes.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

#endif
