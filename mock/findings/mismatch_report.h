// Findings about calls that met and should not have: `mismatch` and `crossed`.
#ifndef RH_MOCK_FINDINGS_MISMATCH_REPORT_H
#define RH_MOCK_FINDINGS_MISMATCH_REPORT_H

#include "mock/engine/match.h"

// Shows the majority's call beside the odd ones. Some ranks may not have arrived.
rh_status rh_report_mismatch(rh_engine *engine, const rh_match *match);

rh_status rh_report_ragged_mismatch(rh_engine *engine, const rh_call *sender, int64_t sent,
                                    const rh_call *receiver, int64_t awaited);

// Reports each pair of thunks once, however often they cross.
rh_status rh_report_if_crossed(rh_engine *engine, const rh_match *match);

#endif
