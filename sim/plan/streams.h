// Runs a plan's streams: their launches start, their calls meet, and their work ends.
#ifndef RH_SIM_PLAN_STREAMS_H
#define RH_SIM_PLAN_STREAMS_H

#include "sim/plan/cursor.h"

// Reads on from the stream's step to its next launch, and starts that when it is due.
rh_status rh_stream_advance(rh_plan_run *run, rh_plan_stream *stream);

#endif
