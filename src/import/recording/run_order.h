// Orderings that show only once the work has run. The race detector follows work as it is enqueued,
// and so cannot know them.
#ifndef RH_IMPORT_RECORDING_RUN_ORDER_H
#define RH_IMPORT_RECORDING_RUN_ORDER_H

#include "import/recording/recording.h"

// Drops a race if either of these puts one access before the other:
// - NCCL's calls, as when a collective serves as a barrier. One device makes a call after its
// access,
//   and that meets a call which the other device makes before its own.
// - A host function. It holds the stream of one access until a thread has waited for the other.
rh_status rh_drop_ordered_races(rh_recording *recording);

#endif
