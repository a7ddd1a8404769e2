// The flags that help against a failure. The library knows no flags, and gives an rh_reason.
#ifndef RH_CLI_OPTIONS_ADVICE_H
#define RH_CLI_OPTIONS_ADVICE_H

#include "rehearse/search.h"

// Text to put after the failure's message. It is empty if no flag helps.
const char *rh_advice_for(rh_reason reason);

// These put the advice after each message that has a reason.
rh_status rh_advise_result(rh_result *result);
rh_status rh_advise_search(rh_search *search);

#endif
