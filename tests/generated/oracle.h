// Holds the simulator's compiled job to its engine.
#ifndef TESTS_GENERATED_ORACLE_H
#define TESTS_GENERATED_ORACLE_H

#include "generated/trial.h"

// Simulates the loaded job both ways, and returns whether a compiled job took it. All that the
// results hold must be the same, but for the order of the ops.
bool assert_compiled_agrees(trial *t, rh_cluster_options options);

#endif
