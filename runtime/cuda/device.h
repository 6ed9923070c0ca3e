// Runs plans on an NVIDIA GPU. The plan's walker, its scalars and its checks stay on the host, and every array is on
// the device. All of a context's kernels go to one stream, so a block can return to the pool while kernels still use
// it.
#ifndef PLICA_CUDA_DEVICE_H
#define PLICA_CUDA_DEVICE_H

#include "runtime/call/call.h"

// Gives `engine` its device pool, stream, maths and JIT.
plica_status device_start(Engine *engine, plica_options options);

// The rest of run_call(), once the arguments and destinations are bound.
plica_status run_on_device(Call *call, plica_array *results);
plica_status run_device_step(Call *call, const Node *node);
const Schedule *usual_device_schedule(Launch *launch);
void end_session(Session *session);

// copy_array(), where either side is on the device. It follows all that the stream has, and all that it gets later
// follows it. The host's side is done with on return.
plica_status device_copy(const Engine *engine, const Array *to, const Array *from);

#endif
