// The rest of NCCL's exports, so that a program that binds them as it starts does start. They serve
// kernels of the program's own, or its tuning, so a call of one ends it.
#include "mock/lookalike/client/unsupported.h"

#define SERVE_KERNELS "offer NCCL's device API, since it runs none of the program's kernels"

REFUSE(ncclDevCommCreate, SERVE_KERNELS)
REFUSE(ncclDevCommDestroy, SERVE_KERNELS)
REFUSE(ncclGinBarrierCreateRequirement, SERVE_KERNELS)
REFUSE(ncclLsaBarrierCreateRequirement, SERVE_KERNELS)
REFUSE(ncclLLA2ACreateRequirement, SERVE_KERNELS)
REFUSE(ncclLLA2ACalcSlots, SERVE_KERNELS)
REFUSE(ncclTeamWorld, SERVE_KERNELS)
REFUSE(ncclTeamLsa, SERVE_KERNELS)
REFUSE(ncclTeamRail, SERVE_KERNELS)
REFUSE(ncclTeamRankToWorld, SERVE_KERNELS)
REFUSE(ncclTeamRankToLsa, SERVE_KERNELS)
REFUSE(ncclGroupSimulateEnd, "estimate a group's time; `rehearse run --backend sim` does")

// There is no log to reset.
ACCEPT(ncclResetDebugInit, int, 0)
ACCEPT(ncclResetDebugInitInternal, int, 0)
