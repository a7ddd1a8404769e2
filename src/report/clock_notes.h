// What a run's times mean, in words for a reader who was not there.
#ifndef RH_REPORT_CLOCK_NOTES_H
#define RH_REPORT_CLOCK_NOTES_H

// `clock` is as in the table `runs`.
const char *rh_clock_meaning(const char *clock);

#endif
