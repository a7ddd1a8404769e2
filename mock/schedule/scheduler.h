// Lets a schedule decide which host acts next. A host whose action has a rival waits at its gate.
// Once nothing else can run, an experiment chooses among those that wait. So time orders nothing,
// and the choices alone decide the run. Without an experiment, a seed only shuffles such hosts.
#ifndef RH_MOCK_SCHEDULE_SCHEDULER_H
#define RH_MOCK_SCHEDULE_SCHEDULER_H

#include "mock/engine/host_blocking.h"

bool rh_scheduler_is_active(const rh_engine *engine);

// Whether the schedule also says when aborts and faults strike. See deferral.h and
// mock/engine/teardown.h.
bool rh_scheduler_order_teardown(const rh_engine *engine);

// A fault that has a time cannot strike while the job is being set up, which takes none. So a host
// that has spent time waits until all have got as far as they can without. Whether it has to now.
bool rh_scheduler_await_time(rh_virtual_host *host, const rh_host_action *action);

// How far a communicator got before its abort is part of the state.
void rh_scheduler_note_abort(const rh_virtual_communicator *communicator);

// For each host, once it has a gate.
rh_status rh_scheduler_join(rh_virtual_host *host);

// Parks the host, unless it may take the action now.
rh_status rh_scheduler_ask(rh_virtual_host *host, const rh_host_action *action);

// Lets one or more of the candidates go on. The event queue is empty, and no host is held back.
rh_status rh_scheduler_grant(rh_engine *engine);

#endif
