// Defines exports that end the program, or that do nothing.
#ifndef RH_MOCK_LOOKALIKE_CLIENT_UNSUPPORTED_H
#define RH_MOCK_LOOKALIKE_CLIENT_UNSUPPORTED_H

#include "mock/lookalike/protocol/own_calls.h"

// They take no arguments here, which the calling convention allows. The assembler names let C
// define symbols that are reserved to compilers.
#define REFUSE(symbol, what)                  \
  void refuse##symbol(void) __asm__(#symbol); \
  void refuse##symbol(void) {                 \
    rh_refuse(#symbol, what);                 \
  }

#define ACCEPT(symbol, type, value)           \
  type accept##symbol(void) __asm__(#symbol); \
  type accept##symbol(void) {                 \
    return value;                             \
  }

#endif
