// The whole public interface. docs/c-api.md is the tour; each header is the manual for its part.
#ifndef REHEARSE_REHEARSE_H
#define REHEARSE_REHEARSE_H

#include "rehearse/answers.h"
#include "rehearse/assignment.h"
#include "rehearse/backend.h"
#include "rehearse/budget.h"
#include "rehearse/clique_key.h"
#include "rehearse/clique_requests.h"
#include "rehearse/cliques.h"
#include "rehearse/cluster.h"
#include "rehearse/collectives.h"
#include "rehearse/conditions.h"
#include "rehearse/context.h"
#include "rehearse/executor.h"
#include "rehearse/groups.h"
#include "rehearse/job.h"
#include "rehearse/mock.h"
#include "rehearse/operation.h"
#include "rehearse/outcome.h"
#include "rehearse/result.h"
#include "rehearse/run.h"
#include "rehearse/scenario.h"
#include "rehearse/search.h"
#include "rehearse/sim.h"
#include "rehearse/status.h"
#include "rehearse/thunk.h"
#include "rehearse/types.h"
#include "rehearse/verdict.h"

#endif
