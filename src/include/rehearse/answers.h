// Why a simulated run took as long as it did, and how much memory it needs.
#ifndef REHEARSE_ANSWERS_H
#define REHEARSE_ANSWERS_H

#include "rehearse/operation.h"

// A device's share of a run's time, in nanoseconds. The three add up to that time.
typedef struct rh_time_split {
  double compute;       // a kernel ran
  double communication; // data moved, and no kernel hid it
  double waiting;       // for peers, for its host, or for the other devices to finish
} rh_time_split;

typedef struct rh_device_split {
  rh_device_id device;
  rh_time_split split;
  double memory; // the bytes that it needs, or 0 if that is not known
} rh_device_split;

typedef enum rh_activity {
  RH_ACTIVITY_COMPUTE,
  RH_ACTIVITY_COMMUNICATION,
  RH_ACTIVITY_HOST, // a sleep, or the launching that leads up to the thunk
} rh_activity;

// One link in the chain of work that ends last. The times of all add up to the run's. Past
// RH_OP_ROWS ops, a step may stand for several calls of its thunk.
typedef struct rh_path_step {
  rh_site site; // of its latest call, as is the device
  rh_device_id device;
  rh_activity activity;
  uint64_t calls;
  rh_nanoseconds started; // RH_NEVER if it stands for several
  rh_nanoseconds time;
} rh_path_step;

// One direction of a link.
typedef struct rh_link_use {
  const char *name; // such as "node 3 nic 2 out"
  double bytes;
  double utilisation;    // the part of the run for which it would be needed at its full rate
  rh_nanoseconds shared; // how long more was asked of it than it could carry
} rh_link_use;

// How the transfers of one thunk were done. A thunk has several if its sizes or groups vary.
typedef struct rh_algorithm_use {
  const rh_thunk *thunk;
  const char *algorithm;
  const char *protocol;
  uint64_t transfers; // a collective counts once, whatever its ranks
} rh_algorithm_use;

#define RH_BUSIEST_LINKS 32

typedef struct rh_answers {
  rh_time_split mean; // over all devices
  struct {
    rh_device_split *items; // of every device, by ascending id
    size_t count;
  } devices;
  struct {
    rh_path_step *items; // earliest first
    size_t count;
  } critical_path;
  struct {
    rh_link_use *items; // at most RH_BUSIEST_LINKS, the busiest first
    size_t count;
  } links;
  struct {
    rh_algorithm_use *items;
    size_t count;
  } algorithms;
  rh_nanoseconds time_low; // four in five real runs take from this to `time_high`
  rh_nanoseconds time_high;
  double most_memory; // the bytes that the fullest device needs
  double gpu_memory;  // the bytes that each has
} rh_answers;

#endif
