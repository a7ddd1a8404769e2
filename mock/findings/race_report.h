// Words the races and undefined reads.
#ifndef RH_MOCK_FINDINGS_RACE_REPORT_H
#define RH_MOCK_FINDINGS_RACE_REPORT_H

#include "mock/checkers/hazards.h"

// Adds a finding to the engine's result for each hazard that has none yet.
rh_status rh_report_hazards(rh_context *context, rh_result *result, rh_hazards *hazards);

#endif
