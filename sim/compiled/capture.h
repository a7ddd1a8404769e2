// The backend on which a device is compiled. It turns each operation into a step.
#ifndef RH_SIM_COMPILED_CAPTURE_H
#define RH_SIM_COMPILED_CAPTURE_H

#include "sim/compiled/compiler.h"

// Opens the compiler's engine, and creates the device's executor on it. Close the engine even if
// this fails.
rh_status rh_capture_begin(rh_compiler *compiler, rh_device_id id, rh_program *program,
                           const rh_region *buffers);

// The end of an op that the host does itself. `stream` is NULL but for a dropped call.
rh_status rh_capture_end_op(rh_compiler *compiler, const rh_thunk *thunk, const char *stream);

#endif
