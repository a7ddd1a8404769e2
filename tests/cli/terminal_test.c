// What a person sees: colour, progress and tables, and names that try to steer them.
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include "samples.h"

enum {
  COLUMNS = 60
};

typedef struct screen {
  int status; // as waitpid gives it
  char text[1 << 16];
} screen;

// Runs a line of sh on a terminal of its own, and presses Ctrl-C when `last_words` appear.
static const screen *on_terminal(const char *command, const char *last_words) {
  static screen seen;
  int master;
  const pid_t child = forkpty(&master, NULL, NULL, &(struct winsize){24, COLUMNS});
  require(child >= 0, "cannot open a terminal");
  if (child == 0) {
    signal(SIGINT, SIG_DFL);
    setenv("TERM", "xterm", 1);
    unsetenv("NO_COLOR");
    execl("/bin/sh", "sh", "-c", "PATH=$1:$PATH; eval \"$0\"", command, BUILD_FOLDER, (char *)NULL);
    _exit(127);
  }
  seen = (screen){0};
  size_t length = 0;
  for (ssize_t got; (got = read(master, seen.text + length, sizeof seen.text - 1 - length)) > 0;) {
    length += (size_t)got;
    if (last_words && strstr(seen.text, last_words) && write(master, "\x03", 1) == 1)
      last_words = NULL;
  }
  close(master);
  assert_int_equal(waitpid(child, &seen.status, 0), child);
  return &seen;
}

static void colour_comes_only_where_it_is_wanted(void **state) {
  static const char *const plain[] = {
      "NO_COLOR=1 rehearse run sum.yaml", "TERM=dumb rehearse run sum.yaml",
      "rehearse run sum.yaml | cat",      "rehearse run sum.yaml --json",
      "NO_COLOR=1 rehearse runs",         "rehearse query --csv 'SELECT scenario FROM runs'"};
  write_sum();
  write_hang();
  const char *text = on_terminal("NO_COLOR= rehearse run sum.yaml hang.yaml --junit j", NULL)->text;
  assert_contains(text, "\033[32mPASS\033[0m  sum");
  assert_contains(text, "\033[1;31mFAIL\033[0m  hang");
  assert_contains(shell("cat j").out, ">PASS  sum");
  assert_contains(on_terminal("rehearse runs", NULL)->text, "\033[1mrun\033[0m");
  for (size_t i = 0; i < RH_LENGTH(plain); i++) {
    text = on_terminal(plain[i], NULL)->text;
    assert_contains(text, "sum");
    assert_null(strchr(text, '\033'));
  }
}

static void write_endless(void) {
  write_file("long.yaml", "scenario: 1\nname: \"long\\e[2J"
                          "0123456789012345678901234567890123456789\"\n"
                          "params: {times: 1000000000000}\ndevices: 1\n"
                          "thunks: [repeat: {times: times, do: [compute: {time: 1us}]}]\n");
}

static void progress_is_wiped_before_other_output(void **state) {
  write_endless();
  const char *text = on_terminal("NO_COLOR=1 rehearse run long.yaml --backend sim --max-steps 1e12 "
                                 "--set times=1,1000000000000 --timeout 1",
                                 NULL)
                         ->text;
  assert_contains(text, "] 2/2: running long\\x1b[2J0123");
  assert_null(strchr(text, '\033'));
  const char *verdict = strstr(text, "\rOPEN");
  require(verdict, "no verdict in: %s", text);
  const char *blanks = memrchr(text, '\r', (size_t)(verdict - text));
  const char *line = memrchr(text, '\r', (size_t)(blanks - text));
  assert_int_equal(blanks - line - 1, COLUMNS - 1);
  assert_int_equal(strspn(blanks + 1, " "), COLUMNS - 1);
  assert_null(strstr(verdict, "running"));
}

static void only_a_terminal_gets_progress(void **state) {
  write_endless();
  const char *text = on_terminal("run() { rehearse run long.yaml --max-steps 1e12 --timeout 0.7; };"
                                 "run 2>err & TERM=dumb run; wait",
                                 NULL)
                         ->text;
  assert_contains(text, "limit");
  assert_null(strstr(text, "running"));
  assert_string_equal(shell("cat err").out, "");
}

static void long_work_shows_and_can_be_interrupted(void **state) {
  static const char *const rows[][2] = {
      {"exec rehearse check long.yaml --max-steps 1e12", "] searching the schedules of long"},
      {"exec rehearse run long.yaml --set times=4000000000", "%] running long"},
      {"exec rehearse bench all_reduce --backend sim --devices 4096 -n 20000 -b 1K -e 4K -f 2",
       "] 1/3: timing all_reduce of 1 KiB"},
      {"exec rehearse run long.yaml --backend lookalike --max-steps 1e12", "] running long"},
  };
  write_endless();
  for (size_t i = 0; i < RH_LENGTH(rows); i++) {
    const screen *seen = on_terminal(rows[i][0], rows[i][1]);
    assert_contains(seen->text, rows[i][1]);
    assert_true(WIFSIGNALED(seen->status) && WTERMSIG(seen->status) == SIGINT);
  }
}

static void tables_count_columns_and_not_bytes(void **state) {
  assert_string_equal(
      shell_expecting(0,
                      "rehearse query \"SELECT column1 AS a, 1 AS n FROM (VALUES ('\u65e5\u672c'), "
                      "('e\u0301'), (char(10)), ('abcde'))\"")
          .out,
      "a      n\n\u65e5\u672c   1\ne\u0301      1\n\\n     1\nabcde  1\n");
}

// An escape, a bell, a C1 control, an override of direction, two line ends, and text for a shell,
// for SQL and for a spreadsheet.
#define ODD "=\033[2J\a\xc2\x9b\xe2\x80\xae\rFORGED\nFORGED');--$(touch made)"
#define ODD_IN_YAML "\"=\\e[2J\\a\\u009b\\u202e\\rFORGED\\nFORGED');--$(touch made)\""

static void assert_harmless(const char *command) {
  static const char *const harms[] = {"\033", "\a",  "\xc2\x9b", "\xe2\x80",
                                      "\xff", "\rF", "\nFORGED"};
  const screen *seen = on_terminal(rh_format("NO_COLOR=1 rehearse %s", command).text, NULL);
  require(strstr(seen->text, "[2J"), "%s showed no name:\n%s", command, seen->text);
  for (size_t i = 0; i < RH_LENGTH(harms); i++)
    require(!strstr(seen->text, harms[i]), "%s let harm %zu through:\n%s", command, i, seen->text);
  require(WIFEXITED(seen->status) && WEXITSTATUS(seen->status) <= 3, "%s failed:\n%s", command,
          seen->text);
}

static void write_odd_scenario(const char *path) {
  write_file(path,
             "scenario: 1\nname: " ODD_IN_YAML "\nparams: {gone: 9}\ndevices: 2\n"
             "buffers: {x: {count: 1, init: 1}}\n"
             "programs: [{name: " ODD_IN_YAML ", thunks: [all_reduce: {in: x, name: " ODD_IN_YAML
             ", label: " ODD_IN_YAML ", when: device != gone}]}]\n");
}

static void no_command_lets_a_name_steer(void **state) {
  static const char *const commands[] = {
      "run ./*.yaml --backend mock,sim --tag \"$ODD\"",
      "run ./*.yaml --set gone=1 --shrink \"$ODD.small\"",
      "run \"$ODD\"",
      "run ./*.yaml --set \"$ODD=1\"",
      "check ./*.yaml --set gone=1 --schedule \"$ODD.schedule\"",
      "runs",
      "report -o \"$ODD.html\"",
      "show sim",
      "compare mock sim",
      "query 'SELECT scenario, tag FROM runs'",
      "merge ./*.db",
      "exec -- \"./$ODD\"",
      "bench \"$ODD\"",
      "import ./*.txt",
      "import ./*.log -o \"$ODD.out\"",
      "calibrate ./*.txt --machine h100 -o \"$ODD.out\"",
      "diagnose ./*.log -o \"$ODD.out\"",
      "help \"$ODD\"",
  };
  setenv("ODD", ODD "\xff", 1);
  write_odd_scenario(ODD ".yaml");
  write_measurements(ODD ".txt", "\033[2J\xe2\x80\x8f\xff");
  write_hung_log(ODD ".log", "n\033[2J\xff");
  shell_expecting(0, "rehearse run ./*.yaml --db \"$ODD.db\"");
  for (size_t i = 0; i < RH_LENGTH(commands); i++) {
    assert_harmless(commands[i]);
    const int length = (int)strcspn(commands[i], " ");
    assert_harmless(rh_format("%.*s --json%s", length, commands[i], commands[i] + length).text);
  }
  assert_harmless("query --csv 'SELECT scenario FROM runs'");
  json_t *run =
      json_array_get(json_lines(shell_expecting(
                         1, "rehearse check ./*.yaml --set gone=1 --json --schedule \"$ODD\"")),
                     0);
  assert_string_equal(json_string_value(json_object_get(run, "scenario")), ODD);
  assert_string_equal(json_string_value(json_object_get(run, "schedule")), ODD "\ufffd");
  assert_int_equal(access("made", F_OK), -1);
}

static void a_name_cannot_add_an_indented_line(void **state) {
  write_file("s.yaml", "scenario: 1\nname: \"a\\n  failed: b\"\ndevices: 1\nthunks: [sync: {}]\n");
  assert_contains(shell_expecting(0, "rehearse run s.yaml").out, "PASS  a\\n  failed: b on mock");
  assert_contains(shell_expecting(2, "rehearse run 'a\n  b'").err, "a\\n  b: No such file");
}

#define FORGED(name) "\"" name "\\n  FORGED\""
#define ODD_BUFFER FORGED("x")
#define ODD_CLIQUE FORGED("c")
#define ODD_LOCK "thunks: [lock: {mutex: " FORGED("m") "}]"
#define ODD_CALL "all_reduce: {clique: " ODD_CLIQUE ", name: " FORGED("t") ", stream: " FORGED("s")

static void a_name_cannot_add_a_line_to_a_finding(void **state) {
  static const char *const findings[][2] = {
      {"waits for device", "thunks: [" ODD_CALL ", in: y, when: device == 0}]"},
      {"mismatch: ", "thunks: [" ODD_CALL ", in: 'y[0:device + 1]', label: " FORGED("l") "}]"},
      {"race: ",
       "thunks: [" ODD_CALL ", in: " ODD_BUFFER "}, fill: {out: " ODD_BUFFER ", value: 1}]"},
      {"nothing wrote it", "thunks: []\nexpect: {buffers: {" ODD_BUFFER ": 1}}"},
      {"waits for mutex",
       "programs: [{name: " FORGED("p") ", " ODD_LOCK "}, {name: q, " ODD_LOCK "}]"},
  };
  for (size_t i = 0; i < RH_LENGTH(findings); i++) {
    rh_string_builder text = {.arena = &(rh_arena){0}};
    rh_append(&text,
              "scenario: 1\ndevices: 2\ncliques: {%s: [[0, 1]]}\n"
              "buffers: {%s: {count: 2}, y: {count: 2, init: 0}}\n%s\n",
              ODD_CLIQUE, ODD_BUFFER, findings[i][1]);
    write_file("s.yaml", text.data);
    rh_arena_free(text.arena);
    const char *out =
        shell_expecting(0, "rehearse run s.yaml; rehearse check s.yaml; rehearse show mock").out;
    assert_contains(out, findings[i][0]);
    require(!strstr(out, "\n  FORGED"), "a name starts a line:\n%s", out);
  }
}

static void a_name_is_one_value_to_sql_a_shell_and_a_worker(void **state) {
  setenv("ODD", ODD, 1);
  write_odd_scenario("-n 2 " ODD);
  shell_expecting(0, "rehearse run --tag \"$ODD\" --backend mock,lookalike -- \"-n 2 $ODD\"");
  assert_int_equal(json_array_size(json_lines(shell_expecting(0, "rehearse show --json \"$ODD\""))),
                   2);
  assert_answer("SELECT DISTINCT scenario FROM runs", "\"'" ODD "\"");
  shell_expecting(2, "rehearse show \"' OR 1 --\"");
  shell_expecting(1, "rehearse check --set 'gone=2 - 1' -- \"-n 2 $ODD\" >report");
  assert_lines(shell_expecting(1, "bash -c \"$(sed -n 's/^  replay: //p' report) --json\""),
               "{'outcome': 'deadlock'}");
  shell_expecting(3, "rehearse exec -- sh -c 'printf %%s \"$2\" >word' sh --db \"$ODD\"");
  assert_string_equal(shell("cat word").out, ODD);
  assert_int_equal(access("made", F_OK), -1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(colour_comes_only_where_it_is_wanted),
      shell_test(progress_is_wiped_before_other_output),
      shell_test(only_a_terminal_gets_progress),
      shell_test(long_work_shows_and_can_be_interrupted),
      shell_test(tables_count_columns_and_not_bytes),
      shell_test(no_command_lets_a_name_steer),
      shell_test(a_name_cannot_add_an_indented_line),
      shell_test(a_name_cannot_add_a_line_to_a_finding),
      shell_test(a_name_is_one_value_to_sql_a_shell_and_a_worker),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
