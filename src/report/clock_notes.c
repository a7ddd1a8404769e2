#include "report/clock_notes.h"

#include "base/arena.h"
#include "rehearse/outcome.h"

const char *rh_clock_meaning(const char *clock) {
  static const char *const meanings[] = {
      [RH_CLOCK_HOST] = "what a CPU took to run it, which says nothing about GPUs",
      [RH_CLOCK_SIMULATED] = "predicted by the simulator, not measured",
      [RH_CLOCK_GPU] = "measured, with one rank on each GPU",
      [RH_CLOCK_SHARED_GPU] = "measured with several ranks on one GPU, which predicts nothing",
  };
  for (size_t i = 0; i < RH_LENGTH(meanings); i++)
    if (strcmp(clock, rh_clock_name((rh_clock)i)) == 0)
      return meanings[i];
  return "of a clock that this release does not know";
}
