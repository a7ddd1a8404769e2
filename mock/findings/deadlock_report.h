// Reports a deadlock in one screen: its cause first, then those who wait, nearest to the cause
// first. Devices that are stuck in the same way share a line.
#ifndef RH_MOCK_FINDINGS_DEADLOCK_REPORT_H
#define RH_MOCK_FINDINGS_DEADLOCK_REPORT_H

#include "mock/findings/wait_groups.h"

// Ends the run with a finding about groups that have been gathered. It may split some of them.
rh_status rh_report_deadlock(rh_stuck_groups *groups);

#endif
