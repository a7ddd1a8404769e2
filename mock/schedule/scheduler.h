// Lets a schedule decide which host acts next. A host whose action has a rival waits at its gate.
// Once nothing else can run, an experiment chooses among those that wait. So time orders nothing,
// and the choices alone decide the run. Without an experiment, a seed only shuffles such hosts.
#ifndef RH_MOCK_SCHEDULE_SCHEDULER_H
#define RH_MOCK_SCHEDULE_SCHEDULER_H

#include "mock/engine/host_blocking.h"

bool rh_turns_are_taken(const rh_world *world);

// Whether the schedule also says when aborts and faults strike. See deferral.h and
// mock/engine/teardown.h.
bool rh_turns_order_teardown(const rh_world *world);

// A fault that has a time cannot strike while the job is being set up, which takes none. So a host
// that has spent time waits until all have got as far as they can without. Whether it has to now.
bool rh_turns_await_time(rh_virtual_host *host, const rh_host_action *action);

// How far a communicator got before its abort is part of the state.
void rh_turns_note_abort(const rh_virtual_communicator *communicator);

// For each host, once it has a gate.
rh_status rh_turns_join(rh_virtual_host *host);

// Parks the host, unless it may take the action now.
rh_status rh_turns_ask(rh_virtual_host *host, const rh_host_action *action);

// Lets one or more of the candidates go on. The agenda is empty, and no host is held back.
rh_status rh_turns_grant(rh_world *world);

#endif
