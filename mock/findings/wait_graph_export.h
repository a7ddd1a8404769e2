// Stores a deadlock's wait graph in the result, with few enough nodes to be drawn.
#ifndef RH_MOCK_FINDINGS_WAIT_GRAPH_EXPORT_H
#define RH_MOCK_FINDINGS_WAIT_GRAPH_EXPORT_H

#include "mock/findings/wait_groups.h"

// This may split some nodes of a cycle off their groups.
rh_status rh_wait_graph_export(rh_stuck_groups *groups, rh_context *context, rh_result *result);

#endif
