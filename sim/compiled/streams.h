// Runs a compiled job's streams: their launches start, their calls meet, and their work ends.
#ifndef RH_SIM_COMPILED_STREAMS_H
#define RH_SIM_COMPILED_STREAMS_H

#include "sim/compiled/cursor.h"

// Reads on from the stream's step to its next launch, and starts that when it is due.
rh_status rh_stream_advance(rh_compiled_run *run, rh_compiled_stream *stream);

#endif
