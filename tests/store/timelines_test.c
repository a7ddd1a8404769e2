// What is kept of a large run.
#include <sys/stat.h>

#include "support/database.h"

#define OP_COLUMNS                                                                        \
  "device, stream, thunk, iteration, ranks, bytes, enqueued_us, started_us, arrived_us, " \
  "finished_us"
#define ID_OF(tag) "(SELECT id FROM runs WHERE tag = '" tag "')"
#define PACKED "SELECT " OP_COLUMNS " FROM timeline_ops(" ID_OF("part") ")"
#define PLAIN          \
  "SELECT " OP_COLUMNS \
  " FROM ops WHERE run_id = " ID_OF("all") " AND device IN (SELECT device FROM timelines)"

// The two halves of the devices are two classes.
static void write_halves(void) {
  write_file("s.yaml", "scenario: 1\nparams: {gpus: 16, turns: 200, lost: -1}\ndevices: gpus\n"
                       "buffers: {x: {count: 64}}\n"
                       "thunks:\n"
                       "  - repeat:\n"
                       "      times: turns\n"
                       "      do:\n"
                       "        - repeat: {times: 2, do: [compute: {time: 3us}]}\n"
                       "        - compute: {time: 1ms, when: device >= gpus / 2}\n"
                       "        - all_reduce: {in: x}\n"
                       "  - all_reduce: {in: 'x[0:8]', when: device != lost}\n"
                       "  - sync: {}\n");
}

static void record_both_ways(int status, const char *options) {
  write_halves();
  shell_expecting(status, "rehearse run s.yaml --backend sim --tag part %s", options);
  shell_expecting(status, "rehearse run s.yaml --backend sim --tag all --record all %s", options);
  assert_answer("SELECT count(*) FROM (" PACKED " EXCEPT " PLAIN ")", "0");
  assert_answer("SELECT count(*) FROM (" PLAIN " EXCEPT " PACKED ")", "0");
  assert_answer("SELECT op_count - (SELECT count(*) FROM ops WHERE run_id = id) FROM runs"
                " WHERE tag = 'all'",
                "0");
}

static void a_folded_run_keeps_each_class_whole_and_answers_the_same(void **state) {
  record_both_ways(0, "");
  assert_answer("SELECT device, devices FROM timelines", "0,0-7\n8,8-15");
  assert_answer(
      "SELECT count(*), count(DISTINCT bytes || ' ' || round(busbw, 6)) FROM bus_bandwidth", "4,2");
  assert_answer(
      "SELECT DISTINCT count(*) FROM stragglers GROUP BY device, calls, round(lateness_us, 3)",
      "2");
}

static void a_hung_run_keeps_its_unfinished_ops(void **state) {
  record_both_ways(1, "--set lost=5");
  assert_answer("SELECT count(*), sum(devices = device) FROM timelines", "16,16");
  assert_answer("SELECT count(DISTINCT device) FROM (" PACKED ") WHERE finished_us IS NULL", "15");
}

static void a_long_run_of_many_devices_keeps_every_class_in_little_room(void **state) {
  struct stat before, after;
  write_halves();
  shell_expecting(0, "rehearse run s.yaml --backend sim --set turns=1");
  assert_int_equal(stat(DATABASE, &before), 0);
  shell_expecting(0, "rehearse run s.yaml --backend sim --set gpus=4096 --set turns=20000");
  assert_int_equal(stat(DATABASE, &after), 0);
  assert_answer("SELECT timelines.devices, count(*), max(finished_us) >= time_us - 1 FROM runs"
                " JOIN timelines ON timelines.run_id = id JOIN timeline_ops(id) USING (device)"
                " GROUP BY device",
                "0-2047,60002,1\n2048-4095,80002,1");
  assert_in_range(after.st_size - before.st_size, 1, 700000);
}

static void a_damaged_timeline_is_reported(void **state) {
  write_halves();
  shell_expecting(0, "rehearse run s.yaml --backend sim --tag part");
  alter(DATABASE, "UPDATE timelines SET packed = substr(packed, 1, length(packed) - 9)");
  assert_contains(shell_expecting(2, "rehearse query \"%s\"", PACKED).err, "damaged");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(a_folded_run_keeps_each_class_whole_and_answers_the_same),
      shell_test(a_hung_run_keeps_its_unfinished_ops),
      shell_test(a_long_run_of_many_devices_keeps_every_class_in_little_room),
      shell_test(a_damaged_timeline_is_reported),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
