// The server defines each call under the name and prototype that programs know. Its symbols get a
// prefix, so that whatever links the server can still call the real libraries, or the look-alike's.
#ifndef RH_MOCK_LOOKALIKE_SERVED_H
#define RH_MOCK_LOOKALIKE_SERVED_H

#include "mock/lookalike/protocol/messages.h"

#define RH_SERVE(name) __typeof__(name) name __asm__("rh_served_" #name);
#define RH_SERVE_ROW(name, ...) RH_SERVE(name)
RH_ALL_ROWS(RH_SERVE_ROW, RH_SERVE)

#endif
