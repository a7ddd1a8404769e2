#include "host/loops/evaluate.h"
#include "host/loops/pass.h"
#include "host/loops/reduce.h"

const rh_loops rh_portable_loops = {reduce, evaluate, store, load, pass, rh_key_of_bytes};
