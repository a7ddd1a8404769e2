// Lets a schedule decide which host acts next. A host whose action has a rival waits at its gate.
// Once nothing else can run, an experiment chooses among those that wait. So time orders nothing,
// and the choices alone decide the run. Without an experiment, a seed only shuffles such hosts.
#ifndef RH_MOCK_TURNS_H
#define RH_MOCK_TURNS_H

#include "mock/gate.h"

bool rh_turns_are_taken(const rh_world *world);

// For each host, once it has a gate.
rh_status rh_turns_join(rh_virtual_host *host);

// Parks the host, unless it may take the action now.
rh_status rh_turns_ask(rh_virtual_host *host, const rh_host_action *action);

// Lets one or more of the waiting hosts go on. The agenda is empty, and no host is held back.
rh_status rh_turns_grant(rh_world *world);

#endif
