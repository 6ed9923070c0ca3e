// Runs plans on an NVIDIA GPU. The plan's walker, its scalars and its checks stay on the host, and every array is on
// the device. All of a context's kernels go to one stream, so a block can return to the pool while kernels still use
// it.
#ifndef PLICA_CUDA_DEVICE_H
#define PLICA_CUDA_DEVICE_H

#include "runtime/call/backend.h"

extern const Backend cuda_backend;

// Copies a routine that a built program brings, unless one has brought it before.
plica_status keep_routine(Routine routine, unsigned phases, const char *ptx);

// Gives `engine` its back end, device pool, stream, maths and JIT.
plica_status device_start(Engine *engine, plica_options options);

// Leaves the device's context current on this thread if it has none, as the CUDA runtime does on first use.
void device_stay_current(void);

// Does the work of plica_upload() or plica_download().
plica_status engine_transfer(const Engine *engine, const plica_array *from, plica_array *to, bool uploads);

// These do the work of plica_device_reserve() and plica_device_copy().
plica_status engine_reserve(const Engine *engine, int64_t bytes, plica_array *room);
plica_status engine_copy(const Engine *engine, const plica_array *from, const plica_array *to);

#endif
