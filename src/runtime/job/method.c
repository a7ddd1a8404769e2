#include "runtime/job/method.h"

#include "base/suggest.h"

static const char *const algorithms[RH_ALGORITHM_COUNT] = {"auto",     "ring",   "tree", "nvls",
                                                           "nvlstree", "direct", "pat"};
static const char *const protocols[RH_PROTOCOL_COUNT] = {"auto", "ll", "ll128", "simple"};

const char *rh_algorithm_name(rh_algorithm algorithm) {
  return algorithms[algorithm];
}

const char *rh_protocol_name(rh_protocol protocol) {
  return protocols[protocol];
}

rh_status rh_method_parse(const char *algorithm, const char *protocol, rh_method *method) {
  size_t chosen[] = {method->algorithm, method->protocol};
  if (algorithm)
    RH_TRY(rh_choose(algorithm, "algorithm", algorithms, RH_DIRECT, &chosen[0]));
  if (protocol)
    RH_TRY(rh_choose(protocol, "protocol", protocols, RH_PROTOCOL_COUNT, &chosen[1]));
  *method = (rh_method){(rh_algorithm)chosen[0], (rh_protocol)chosen[1]};
  return RH_OK;
}
