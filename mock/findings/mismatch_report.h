// Findings about calls that met and should not have: `mismatch` and `crossed`.
#ifndef RH_MOCK_FINDINGS_MISMATCH_REPORT_H
#define RH_MOCK_FINDINGS_MISMATCH_REPORT_H

#include "base/device_ranges.h"
#include "mock/engine/match.h"

typedef enum rh_difference {
  RH_DIFFERS_IN_KIND,
  RH_DIFFERS_IN_COUNT,
  RH_DIFFERS_IN_TYPE,
  RH_DIFFERS_IN_OP,
  RH_DIFFERS_IN_ALGORITHM,
  RH_DIFFERS_IN_PROTOCOL,
  RH_DIFFERS_IN_ROOT,
  RH_DIFFERS_IN_LABEL, // and in nothing else, which is `crossed`
} rh_difference;

// The calls stay valid, since a mismatch ends the run.
typedef struct rh_mismatch {
  const rh_match *match;    // NULL if the sizes of a ragged all-to-all differ
  rh_difference difference; // the first, between the next two
  const rh_call *usual;     // a call of the largest set that agree
  const rh_call *odd;       // a call of the next largest
  rh_device_set culprits;   // all that differ from `usual`
  size_t arrived;           // how many devices made the call
} rh_mismatch;

typedef struct rh_mismatch_reporter {
  rh_observer observer;
  rh_engine *engine;
  rh_mismatch mismatch; // valid once the run's outcome is a mismatch
  rh_map crossings;     // pairs of locations that have been reported
} rh_mismatch_reporter;

void rh_mismatch_reporter_attach(rh_mismatch_reporter *reporter, rh_engine *engine);

// Ends the run with a finding about the match. Some of its ranks may not have arrived.
rh_status rh_report_mismatch(rh_mismatch_reporter *reporter, const rh_match *match);

// "differ in count; the odd one out: device 3".
rh_short_string rh_format_mismatch(const rh_mismatch *mismatch);

#endif
