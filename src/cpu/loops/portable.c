#include "cpu/loops/all.h"

const rh_loops rh_portable_loops = {reduce, evaluate, store, load, pass, survey, rh_key_of_bytes};
