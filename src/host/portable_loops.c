#include "host/loops/evaluate.h"
#include "host/loops/pass.h"
#include "host/loops/reduce.h"
#include "host/loops/survey.h"

const rh_loops rh_portable_loops = {reduce, evaluate, store, load, pass, survey, rh_key_of_bytes};
