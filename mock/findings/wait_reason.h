// The way in which a host, a stream or an absent device is stuck: first as data, and then in words.
#ifndef RH_MOCK_FINDINGS_WAIT_REASON_H
#define RH_MOCK_FINDINGS_WAIT_REASON_H

#include "base/text.h"
#include "mock/checkers/wait_graph.h"

typedef enum rh_stuck_kind {
  RH_STUCK_ABSENT,
  RH_STUCK_QUEUED,     // a stream's launch is behind that of `other`
  RH_STUCK_ON_EVENT,   // a stream waits for an event of `other`
  RH_STUCK_ON_RANKS,   // a stream's call waits for its other ranks
  RH_STUCK_WITH_GROUP, // so do several calls of its launch
  RH_STUCK_CONNECTING_PEER,
  RH_STUCK_CONNECTING_ALL,
  RH_STUCK_ON_HOSTS, // a host waits for those of other devices, as `kind` says
  RH_STUCK_ON_OTHER, // a host waits for `other`, as `kind` says
} rh_stuck_kind;

// A host or a stream.
typedef struct rh_actor {
  const char *stream;  // NULL for a host
  const char *program; // NULL unless its device has several hosts
} rh_actor;

typedef struct rh_wait_reason {
  rh_stuck_kind code;
  rh_absence absence;
  rh_wait_kind kind; // RH_WAIT_NOTHING for a stream
  rh_issue_stage stage;
  const char *name; // of the clique or the mutex, or NULL
  rh_site site;     // has no location before a program's first call and after its last
  rh_actor actor;
  rh_actor other;
  bool is_other_remote; // it is on another device
  bool awaits_peer;     // in a send or a receive
  bool blocks_kernels;  // of other cliques and streams, since kernels cannot overlap
} rh_wait_reason;

// For any node but an AND or an OR.
rh_wait_reason rh_wait_reason_of(const rh_wait_node *node);

// Equal for two that are stuck in the same way at the same location, whatever their iterations.
rh_key rh_wait_reason_key(const rh_wait_reason *reason);

// Whether its words are to be followed by the devices that it waits for.
bool rh_wait_reason_names_devices(const rh_wait_reason *reason);

// "host" or "stream comm of train".
rh_short_string rh_format_actor(rh_actor actor);

// "all_reduce on dp" or "the end of the program".
rh_short_string rh_format_blocked_call(const rh_wait_reason *reason);

// "waits to create clique dp with" or "were killed", said of that many devices.
rh_short_string rh_format_waiting(const rh_wait_reason *reason, size_t devices);

// What absent devices failed to do for a waiter: "never arrived for barrier on world".
rh_short_string rh_format_missed_call(rh_absence absence, size_t devices,
                                      const rh_wait_reason *waiter);

// These give a report's hint, or NULL. Where an absence has none, the waiter's hint applies.
const char *rh_wait_advice(const rh_wait_reason *reason);
const char *rh_absence_advice(rh_absence absence, const rh_wait_reason *waiter);

#endif
