#include "import/flight_recorder/torch_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "runtime/thunks/classes.h"

// The spellings differ by backend and release: _all_gather_base, allgather_coalesced...
rh_torch_call rh_torch_call_of(rh_short_string name) {
  static const struct {
    const char *part;
    rh_thunk_kind kind;
    rh_call_variant variant;
  } parts[] = {{"send", RH_THUNK_SEND},
               {"recv", RH_THUNK_RECV},
               {"allreduce", RH_THUNK_ALL_REDUCE},
               {"barrier", RH_THUNK_ALL_REDUCE, RH_CALL_BARRIER},
               {"allgather", RH_THUNK_ALL_GATHER},
               {"reducescatter", RH_THUNK_REDUCE_SCATTER},
               {"alltoall", RH_THUNK_ALL_TO_ALL},
               {"broadcast", RH_THUNK_BROADCAST},
               {"reduce", RH_THUNK_REDUCE},
               {"gather", RH_THUNK_REDUCE, RH_CALL_GATHER},
               {"scatter", RH_THUNK_BROADCAST, RH_CALL_SCATTER}};
  char letters[sizeof name.text] = "";
  for (size_t from = 0, to = 0; name.text[from]; from++)
    if (isalpha((unsigned char)name.text[from]))
      letters[to++] = (char)tolower((unsigned char)name.text[from]);
  rh_torch_call call = {.signature = {RH_THUNK_ALL_REDUCE, RH_CALL_UNKNOWN},
                        .is_gloo = strncmp(letters, "gloo", 4) == 0,
                        .is_coalesced = strstr(letters, "coalesced") != NULL};
  for (size_t i = 0; call.signature.variant == RH_CALL_UNKNOWN && i < RH_LENGTH(parts); i++)
    if (strstr(letters, parts[i].part))
      call.signature = (rh_call_signature){parts[i].kind, parts[i].variant};
  call.signature.is_uneven = call.signature.kind == RH_THUNK_ALL_TO_ALL ||
                             call.signature.variant == RH_CALL_GATHER ||
                             call.signature.variant == RH_CALL_SCATTER || strstr(letters, "sparse");
  if (!rh_is_message(call.signature.kind))
    return call;
  // "send 0->1" or "recv 1<-0". Without the two, the peer is unknown.
  char *arrow;
  call.caller = (uint32_t)strtoul(name.text + strcspn(name.text, " "), &arrow, 10);
  const bool has_peer = strncmp(arrow, "->", 2) == 0 || strncmp(arrow, "<-", 2) == 0;
  call.signature.root = has_peer ? (uint32_t)strtoul(arrow + 2, NULL, 10) : RH_NONE;
  return call;
}

bool rh_torch_type_of(rh_short_string name, rh_type *type) {
  static const struct {
    const char *start;
    rh_type type;
  } types[] = {{"Float8_e5", RH_F8E5M2},   {"Float8", RH_F8E4M3}, {"Float4", RH_U8},
               {"Float", RH_F32},          {"Double", RH_F64},    {"Half", RH_F16},
               {"BFloat16", RH_BF16},      {"Long", RH_I64},      {"Int", RH_I32},
               {"Short", RH_I16},          {"Char", RH_I8},       {"ComplexFloat", RH_C64},
               {"ComplexDouble", RH_C128}, {"UInt16", RH_U16},    {"UInt32", RH_U32},
               {"UInt64", RH_U64},         {"Byte", RH_U8},       {"Bool", RH_U8}};
  size_t i = 0;
  while (i < RH_LENGTH(types) &&
         strncasecmp(name.text, types[i].start, strlen(types[i].start)) != 0)
    i++;
  *type = i < RH_LENGTH(types) ? types[i].type : RH_U8;
  return i < RH_LENGTH(types);
}

int rh_torch_frame_priority(const char *file) {
  static const char *const internal[] = {"-packages/torch/",
                                         "torch/distributed/",
                                         "torch/nn/",
                                         "torch/autograd/",
                                         "torch/_",
                                         "torch/utils/",
                                         "torch/optim/",
                                         "<frozen",
                                         "??",
                                         ".cpp",
                                         "/contextlib.py"};
  for (size_t i = 0; i < RH_LENGTH(internal); i++)
    if (strstr(file, internal[i]))
      return 0;
  return !*file ? 0 : strstr(file, "-packages/") || strstr(file, "/lib/python") ? 1 : 2;
}
