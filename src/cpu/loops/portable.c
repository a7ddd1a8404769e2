#include "cpu/loops/all.h"

const rh_loops rh_portable_loops = {reduce, evaluate, add,    store,
                                    load,   pass,     survey, rh_key_of_bytes};
