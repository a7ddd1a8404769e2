// One line on standard error that says what a long command is doing, and for how long it has run.
// A thread of its own draws it, so the work never has to poll.
#ifndef RH_CLI_PRINT_PROGRESS_H
#define RH_CLI_PRINT_PROGRESS_H

#include "rehearse/status.h"

// Names the work that starts now. It is shown only on a terminal, once the command has taken a
// moment, and until the next output.
void rh_progress_show(const char *format, ...) RH_PRINTF(1, 2);

// Says what share of a run is done, which is shown once that run has lasted a moment. 0 starts a
// run, or says that its share is not known.
void rh_progress_set_share(double share);

// Wipes the line. All output does this first.
void rh_progress_hide(void);

// Wipes the line and ends the thread.
void rh_progress_stop(void);

// Whether the descriptor is a terminal other than TERM=dumb.
bool rh_is_screen(int descriptor);

#endif
