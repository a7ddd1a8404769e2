// How many GPUs the look-alike has, for it and for whatever starts a process over it.
#ifndef RH_REAL_NCCL_LOOKALIKE_H
#define RH_REAL_NCCL_LOOKALIKE_H

enum {
  RH_DEFAULT_LOOKALIKE_DEVICES = 8,

  // The most that rehearse asks for, since each device has a thread.
  RH_MOST_LOOKALIKE_DEVICES = 1024,

  // The most that a user may set in REHEARSE_DEVICES.
  RH_MOST_LOOKALIKE_DEVICES_BY_HAND = 4096
};

#endif
