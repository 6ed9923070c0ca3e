#ifndef PLICA_JIT_LIBDEVICE_H
#define PLICA_JIT_LIBDEVICE_H

#include "plica.h"

#include <llvm-c/Core.h>

// Brings in the maths functions that a GPU's `module` calls.
plica_status link_libdevice(LLVMModuleRef module);

#endif
