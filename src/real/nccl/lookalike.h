// How many GPUs the look-alike has, for it and for whatever starts a process over it.
#ifndef RH_REAL_NCCL_LOOKALIKE_H
#define RH_REAL_NCCL_LOOKALIKE_H

enum {
  RH_DEFAULT_LOOKALIKE_DEVICES = 8,

  // That rehearse asks for. A thread for each of more would only crawl.
  RH_MOST_LOOKALIKE_DEVICES = 1024,

  // That a user who sets REHEARSE_DEVICES may ask for.
  RH_MOST_LOOKALIKE_DEVICES_BY_HAND = 4096
};

#endif
