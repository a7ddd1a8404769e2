// Keeps a deadlock's wait graph in the result, folded until it can be drawn.
#ifndef RH_MOCK_FINDINGS_WAIT_GRAPH_EXPORT_H
#define RH_MOCK_FINDINGS_WAIT_GRAPH_EXPORT_H

#include "mock/findings/wait_groups.h"

// Sets some nodes of a cycle apart from their groups.
rh_status rh_keep_waits(rh_stuck_groups *groups, rh_context *context, rh_result *result);

#endif
