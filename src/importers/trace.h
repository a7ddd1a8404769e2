// Imports NCCL's logs and Flight Recorder dumps.
#ifndef RH_IMPORTERS_TRACE_H
#define RH_IMPORTERS_TRACE_H

#include "importers/importer.h"

extern const rh_importer rh_flight_recorder_importer, rh_nccl_log_importer;

#endif
