// Tells the kind of an error from the words of NCCL, CUDA, PyTorch and the system.
#ifndef RH_IMPORT_CONSOLE_ERROR_KIND_H
#define RH_IMPORT_CONSOLE_ERROR_KIND_H

#include "import/console/scan.h"
#include "trace/evidence.h"

// Gives RH_ERROR_OTHER unless the words are those of an error that ends a communicator.
rh_error_kind rh_error_kind_of(rh_text_span message);

#endif
