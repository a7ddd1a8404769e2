// Words a site (a thunk and the iterations of the loops around it) for reports.
#ifndef RH_RUNTIME_JOB_SITE_H
#define RH_RUNTIME_JOB_SITE_H

#include "base/text.h"
#include "rehearse/operation.h"

// "line 12, step = 3, from train.py:27", for the sites from `first` to `last`, which share a thunk.
rh_short_string rh_site_place(rh_site first, rh_site last);

// ", from train.py:27", or nothing if the thunk has no source.
rh_short_string rh_site_source(const rh_thunk *thunk);

// "line 12".
rh_short_string rh_site_line(const rh_thunk *thunk);

// "all_reduce 'grads' on dp".
rh_short_string rh_site_thunk(const rh_thunk *thunk);

// The iterations of the loops, outermost first: "3" or "3,0". Empty outside loops.
rh_short_string rh_site_iterations(rh_site site);

// Widens the iterations from `first` to `last` to take in those of `site`.
void rh_site_widen(rh_site *first, rh_site *last, rh_site site);

// Puts the place in front of a failure's message. The site's thunk may be NULL.
rh_status rh_site_blame(rh_status status, rh_site site, rh_device_id device);

#endif
