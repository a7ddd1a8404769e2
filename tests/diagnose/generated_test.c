// `diagnose` of generated jobs, intact and damaged: it names the planted fault's rank, or says that
// it cannot tell.
#include <ftw.h>

#include "diagnose/generated/damage.h"
#include "rehearse/tools/diagnose.h"
#include "support/shell.h"

typedef enum grade {
  WRONG,
  INCONCLUSIVE,
  UNRECORDED, // it names ranks whose files were deleted, which is how killed ranks look
  NARROWED,   // to the culprit and ranks that the files cannot tell from it
  RIGHT,
  GRADE_COUNT
} grade;

typedef enum condition {
  HEALTHY, // intact or damaged
  INTACT,
  DAMAGED,
  CONDITION_COUNT
} condition;

typedef struct source {
  const char *name;
  setup setup;
  int floors[CONDITION_COUNT]; // the least percentage of right verdicts
} source;

static const source sources[] = {
    {"NCCL's log", {.has_info = true, .has_warnings = true}, {25, 60, 30}},
    {"dumps", {.dumps = ENTRIES_ONLY}, {70, 50, 35}},
    {"dumps with pg_status", {.dumps = WITH_STATUS}, {65, 55, 45}},
    {"active entries", {.dumps = ACTIVE_ONLY}, {55, 45, 35}},
    {"watchdog", {.has_watchdog = true}, {0, 35, 15}},
    {"warnings", {.has_warnings = true}, {0, 20, 15}},
    {"ncclras", {.has_ras = true}, {0, 25, 20}},
    {"mixture", {0}, {40, 60, 45}},
};

static const char *const fault_names[FAULT_COUNT] = {
    "has no fault", "skips a call",    "swaps two calls",   "changes a call",
    "stops",        "raises an error", "loses its network", "is killed"};
static const char *const damage_names[DAMAGE_COUNT] = {
    "ray-dedup",  "shared-names", "cut-start", "cut-middle",  "cut-end", "missing",
    "duplicates", "attempts",     "rotation",  "compression", "links"};

typedef struct tally {
  int grades[RH_LENGTH(sources)][CONDITION_COUNT][GRADE_COUNT];
  int totals[GRADE_COUNT];
} tally;

static setup choose_setup(trial *t, const source *from, const job *program) {
  setup s = from->setup;
  const bool is_mixture = from == &sources[RH_LENGTH(sources) - 1];
  while (is_mixture && s.has_info + s.has_watchdog + s.has_ras + (s.dumps != NO_DUMPS) < 2) {
    s.has_info = one_in(t, 2);
    s.has_watchdog = !one_in(t, 3);
    s.has_ras = one_in(t, 4);
    s.dumps = one_in(t, 2) ? NO_DUMPS : (dump_form)(1 + below(t, ACTIVE_ONLY));
    s.has_warnings = true;
  }
  s.layout = (layout)below(t, LAYOUT_COUNT);
  s.gpus_per_host = one_in(t, 2) && program->size <= 8 ? program->size : program->columns;
  s.splits = one_in(t, 2);
  s.counts_launches = !one_in(t, 3);
  s.has_many_streams = one_in(t, 2);
  s.closes = !one_in(t, 4);
  s.is_json = one_in(t, 3);
  s.shows_starts = one_in(t, 2);
  s.finished_entries = one_in(t, 4) ? 1 + (int)below(t, 12) : MOST_CALLS;
  return s;
}

// Whether the files may be such that nothing tells the innocent rank from the culprit.
static bool is_alike(const job *j, const rh_hang_report *report, int rank, uint32_t deleted) {
  if (report->cause == RH_CAUSE_MISMATCH)
    return false;
  // Both are on a cycle, which may be another than the mock's if the files lack ranks or streams'
  // waits.
  if (report->cause == RH_CAUSE_CYCLE)
    return waits_for(j, rank, j->culprit) &&
           (deleted || report->culprits.count == 2 || waits_for(j, j->culprit, rank));
  // The report says that it has nothing of either.
  if (report->cause == RH_CAUSE_MISSING)
    return deleted >> rank & 1;
  // Both are in a call that all its members made, and which the culprit's GPU did not end.
  return j->fault >= RAISES && !is_ahead(j, rank);
}

static bool are_all_in(rh_rank_set ranks, uint32_t bits) {
  for (size_t i = 0; i < ranks.count; i++)
    if (!(bits >> ranks.items[i].value & 1))
      return false;
  return true;
}

static grade grade_of(const job *j, const setup *s, const rh_hang_report *report,
                      uint32_t deleted) {
  if (report->verdict == RH_TRACE_INCONCLUSIVE)
    return INCONCLUSIVE;
  if (report->verdict == RH_TRACE_HEALTHY || !j->fault)
    return report->verdict == RH_TRACE_HEALTHY && !j->fault ? RIGHT : WRONG;
  if (report->verdict != RH_TRACE_HANG && j->fault < RAISES)
    return WRONG;
  // The sides of a tie are listed as waiting.
  if (report->cause == RH_CAUSE_MISMATCH && report->culprits.count == 0)
    return are_all_in(report->waiting, ~(1U << j->culprit)) ? WRONG : NARROWED;
  // The job did fail, and nobody is blamed.
  if (report->culprits.count == 0)
    return NARROWED;
  bool has_culprit = false;
  const bool shows_calls = s->has_info || s->dumps;
  if ((shows_calls
           ? report->cause == RH_CAUSE_MISSING && (j->fault != STOPS || deleted >> j->culprit & 1)
           : report->cause == RH_CAUSE_MISSING || report->cause == RH_CAUSE_ABSENT) &&
      are_all_in(report->culprits, deleted & ~(1U << j->culprit)))
    return UNRECORDED;
  for (size_t i = 0; i < report->culprits.count; i++) {
    const int rank = report->culprits.items[i].value;
    has_culprit |= rank == j->culprit;
    if (rank != j->culprit && (rank >= j->size || !is_alike(j, report, rank, deleted)))
      return WRONG;
  }
  return !has_culprit ? WRONG : report->culprits.count == 1 ? RIGHT : NARROWED;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk) {
  return remove(path);
}

// REHEARSE_KEEP names a folder, in which the files of each wrong verdict stay.
static grade diagnose(trial *t, const job *program, const job *j, const source *from, setup s,
                      uint32_t damages) {
  const char *kept = getenv("REHEARSE_KEEP");
  const char *path = keep(
      t, rh_format("%s/job-%" PRIu64 "%s", kept ? kept : ".", t->seed, damages ? "" : "-intact"));
  const uint32_t deleted = write_job(t, program, j, s, damages, path);
  rh_hang_report *report;
  const rh_status status = rh_diagnose_files(&(rh_diagnose_options){{&path, 1}}, &report);
  const bool is_refused =
      status.code == RH_NOT_FOUND || (damages && status.code == RH_INVALID_ARGUMENT);
  const grade g = report ? grade_of(j, &s, report, deleted) : is_refused ? INCONCLUSIVE : WRONG;
  if (g == WRONG) {
    const char *said = report ? report->message : rh_status_message(status);
    fprintf(stderr, "seed %" PRIu64 ": %s", t->seed, from->name);
    for (int d = 0; d < DAMAGE_COUNT; d++)
      fprintf(stderr, "%s%s", damages >> d & 1 ? ", " : "",
              damages >> d & 1 ? damage_names[d] : "");
    fprintf(stderr, ": rank %d of %d %s, but: %.*s\n", j->culprit, j->size, fault_names[j->fault],
            (int)strcspn(said, "\n"), said);
  }
  if (g != WRONG || !kept)
    assert_int_equal(nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
  rh_hang_report_destroy(report);
  rh_status_free(status);
  return g;
}

static void diagnose_job(trial *t, void *state) {
  tally *all = state;
  const size_t index = t->seed % RH_LENGTH(sources);
  const source *from = &sources[index];
  const job *program = generate_job(t);
  const setup s = choose_setup(t, from, program);
  // Warnings alone say nothing of a job that only hangs.
  const int first = s.has_warnings && !s.has_info && !s.has_watchdog && !s.dumps ? RAISES : SKIPS;
  const job_fault fault =
      one_in(t, 6) ? NO_FAULT : (job_fault)(first + (int)below(t, (size_t)(FAULT_COUNT - first)));
  const job *j = run_job(t, program, fault, 1);
  uint32_t damages = 0;
  for (uint32_t left = 1 + below(t, 3); left > 0; left--)
    damages |= 1U << below(t, DAMAGE_COUNT);
  for (condition c = INTACT; c <= DAMAGED; c++) {
    const grade g = diagnose(t, program, j, from, s, c == DAMAGED ? damages : 0);
    all->grades[index][j->fault ? c : HEALTHY][g]++;
    all->totals[g]++;
  }
}

static int percentage(const int *grades, grade wanted) {
  int total = 0;
  for (int g = 0; g < GRADE_COUNT; g++)
    total += grades[g];
  return total ? 100 * grades[wanted] / total : 0;
}

static void no_verdict_is_wrong_and_many_are_conclusive(void **state) {
  tally all = {0};
  const bool has_floors = for_each_trial(1600, diagnose_job, &all);
  bool is_below_floor = false;
  print_message("%-22s%-13s%-13s%s\n", "right (narrowed)", "healthy", "intact", "damaged");
  for (size_t i = 0; i < RH_LENGTH(sources); i++) {
    print_message("%-20s", sources[i].name);
    for (int c = 0; c < CONDITION_COUNT; c++) {
      const int right = percentage(all.grades[i][c], RIGHT);
      print_message("  %3d%% (%2d%%) ", right, percentage(all.grades[i][c], NARROWED));
      is_below_floor |= right < sources[i].floors[c];
    }
    print_message("\n");
  }
  print_message("%d name only ranks whose files were deleted\n", all.totals[UNRECORDED]);
  require(all.totals[WRONG] == 0, "%d verdicts are wrong", all.totals[WRONG]);
  require(!has_floors || !is_below_floor, "too few verdicts are conclusive");
}

// Each of these has a kind of damage that is too rare for the first seeds.
static void no_verdict_on_rare_damage_is_wrong(void **state) {
  static const uint64_t seeds[] = {56463,  71223,  76881,  86320,  100484, 107940, 108704, 117423,
                                   118984, 119392, 303128, 306623, 406919, 505503, 600591, 603240,
                                   708239, 709423, 800159, 802552, 804516, 909735, 911100, 916608};
  tally all = {0};
  for (size_t i = 0; i < RH_LENGTH(seeds); i++)
    run_trial(seeds[i], diagnose_job, &all);
  require(all.totals[WRONG] == 0, "%d verdicts are wrong", all.totals[WRONG]);
}

int main(void) {
  const struct CMUnitTest tests[] = {shell_test(no_verdict_is_wrong_and_many_are_conclusive),
                                     shell_test(no_verdict_on_rare_damage_is_wrong)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
