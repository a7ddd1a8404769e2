// The driver's entries for CUDA graphs.
#ifndef RH_REAL_NCCL_GRAPH_H
#define RH_REAL_NCCL_GRAPH_H

#include "real/driver.h"

rh_status rh_nccl_begin_capture(rh_driver *driver, void *stream);
rh_status rh_nccl_record_in_graph(rh_driver *driver, void *stream, void *event);
rh_status rh_nccl_end_capture(rh_driver *driver, void *stream, void *const *events,
                              size_t event_count, void **graph);
rh_status rh_nccl_launch_graph(rh_driver *driver, void *stream, void *graph, void *const *events);
void rh_nccl_destroy_graph(rh_driver *driver, void *graph);

#endif
