// The way in which a host, a stream or an absent device is stuck, in words.
#ifndef RH_MOCK_FINDINGS_WAIT_REASON_H
#define RH_MOCK_FINDINGS_WAIT_REASON_H

#include "base/text.h"
#include "mock/checkers/wait_graph.h"

typedef struct rh_wait_reason {
  rh_short_string actor;   // "host" or "stream comm", with the program if the device runs several
  rh_site site;            // has no thunk before a program's first and after its last
  bool is_ahead_of_site;   // it acquires a clique for that thunk
  rh_short_string doing;   // "all_reduce on dp", "the end of the program"
  rh_short_string waiting; // "waits to create clique dp with"
  bool names_devices;      // `waiting` is to be followed by the devices that it waits for
  bool awaits_peers;       // each device for its own, as in a send
  const char *advice;      // or NULL
} rh_wait_reason;

// For a host or a stream.
rh_wait_reason rh_wait_reason_of(const rh_wait_node *node);

const char *rh_format_absence(rh_absence absence, size_t devices);

// What an absent device failed to do for the host or stream that waits for it: "never arrived
// for barrier on engine".
rh_short_string rh_format_missed_call(rh_absence absence, size_t devices,
                                      const rh_wait_node *waiter);

// NULL where the waiter's own advice is better.
const char *rh_absence_advice(rh_absence absence, const rh_wait_node *waiter);

#endif
