// Reads the messages that a hung or failed job leaves in its console output, as facts.
#ifndef RH_IMPORT_CONSOLE_CONSOLE_H
#define RH_IMPORT_CONSOLE_CONSOLE_H

#include "import/input_file.h"
#include "trace/evidence.h"

// Adds the facts of any text to the trace, and says whether it has any. Their times count from the
// start of the year, since most messages do not give one.
rh_status rh_console_read(rh_trace *trace, const rh_source *source, bool *is_used);

#endif
