// What the tools share: a listener for what happens during a call, and lists of texts.
#ifndef REHEARSE_TOOLS_TYPES_H
#define REHEARSE_TOOLS_TYPES_H

#include "rehearse/types.h"

RH_BEGIN_DECLARATIONS

typedef enum rh_notice {
  RH_NOTICE_PROGRESS, // names the work that starts
  RH_NOTICE_INPUT,    // says what was inferred from an input or is odd in it, after its place
  RH_NOTICE_SKIPPED,  // says what was not read, and why
} rh_notice;

// All zero is valid.
typedef struct rh_listener {
  void (*notify)(void *state, rh_notice kind, const char *text);

  // Takes ownership of the failure of one input among several, after which the call goes on. If
  // this is NULL, the call returns the first such failure once it has done the rest.
  void (*fail)(void *state, rh_status status);

  void *state;
} rh_listener;

typedef struct rh_text_list {
  const char *const *items;
  size_t count;
} rh_text_list;

RH_END_DECLARATIONS

#endif
