#include "cpu/loops/evaluate.h"
#include "cpu/loops/pass.h"
#include "cpu/loops/reduce.h"
#include "cpu/loops/survey.h"

const rh_loops rh_portable_loops = {reduce, evaluate, store, load, pass, survey, rh_key_of_bytes};
