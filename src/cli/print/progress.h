// One line on standard error that says what a long command is doing, and for how long it has run.
// A thread of its own draws it, so the work never has to look up.
#ifndef RH_CLI_PRINT_PROGRESS_H
#define RH_CLI_PRINT_PROGRESS_H

#include "rehearse/status.h"

// Names the work that starts now. It is shown only on a terminal, once the command has taken a
// moment, and until the next output.
void rh_progress_show(const char *format, ...) RH_PRINTF(1, 2);

// Wipes the line. All output does this first.
void rh_progress_hide(void);

// Also ends the thread.
void rh_progress_stop(void);

// A terminal, and not one that calls itself dumb.
bool rh_is_screen(int descriptor);

#endif
