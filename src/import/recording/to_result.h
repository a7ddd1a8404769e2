// Turns a recording into the result of a run, whose thunks and lines are those of its scenario.
// It also adds the checks from which the verdict of `exec` follows.
#ifndef RH_IMPORT_RECORDING_TO_RESULT_H
#define RH_IMPORT_RECORDING_TO_RESULT_H

#include "import/recording/to_scenario.h"
#include "rehearse/result.h"

// The result points into the recording's arena. The caller destroys it, even if this fails.
rh_status rh_recording_to_result(const rh_recording *recording,
                                 const rh_recorded_scenario *scenario, rh_context *context,
                                 rh_result **result);

#endif
