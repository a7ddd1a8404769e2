// Words a diagnosis, on one screen however many ranks there are.
#ifndef RH_DIAGNOSE_MESSAGE_H
#define RH_DIAGNOSE_MESSAGE_H

#include "diagnose/diagnosis.h"

typedef struct rh_diagnosis_message {
  const char *message;  // a headline, then lines of detail
  const char *source;   // the user's line that is nearest to the cause, or NULL
  rh_trace_texts hosts; // of the culprits
  rh_trace_texts advice;
  RH_VECTOR(rh_rank_wait) graph;
} rh_diagnosis_message;

// Adds to the trace's notes.
rh_status rh_diagnosis_message_write(const rh_diagnosis *diagnosis, rh_diagnosis_message *message);

// Gives the first line of the message, without adding to the notes.
rh_status rh_diagnosis_headline(const rh_diagnosis *diagnosis, const char **headline);

// Gives "job.log:12".
rh_short_string rh_format_place(const rh_fact *fact);

// Fills in `advice`, and the notes.
rh_status rh_diagnosis_message_advise(const rh_diagnosis *diagnosis, rh_diagnosis_message *message);

#endif
