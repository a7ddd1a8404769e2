// Tells a deadlock in one screen: its cause first, then those who wait, nearest to the cause first.
// Devices that are stuck in the same way share a line.
#ifndef RH_MOCK_FINDINGS_DEADLOCK_REPORT_H
#define RH_MOCK_FINDINGS_DEADLOCK_REPORT_H

#include "mock/checkers/wait_graph.h"

rh_status rh_report_deadlock(rh_engine *engine, rh_wait_graph *graph);

#endif
