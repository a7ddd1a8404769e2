// The help, the man page and the completion.
#include "cli/commands/commands.h"
#include "samples.h"

static const char *help_of(const rh_command *command) {
  return shell_expecting(0, "rehearse %s --help", command->name).out;
}

static void write_what_the_examples_name(void) {
  shell_expecting(0, "ln -s $SOURCE/scenarios . && mkdir logs dumps && cp "
                     "$BUILD/tests/lookalike/lookalike_guest train &&"
                     "rehearse run scenarios/hang.yaml --db cluster.db && cp cluster.db laptop.db");
  write_measurements("all_reduce.log", "NVIDIA H100");
  write_measurements("logs/a.txt", "NVIDIA H100");
  write_hung_log("dumps/job.log", "node");
  write_file("dumps/console.txt",
             "[rank0]:[E1231 04:00:00.0 ProcessGroupNCCL.cpp:616] [Rank 0] Watchdog caught "
             "collective operation timeout: WorkNCCL(SeqNum=1, OpType=ALLREDUCE, NumelIn=4, "
             "NumelOut=4, Timeout(ms)=600000) ran for 600001 milliseconds before timing out.\n");
}

static void each_example_works_as_written(void **state) {
  write_what_the_examples_name();
  const char *overview = shell_expecting(0, "rehearse --help").out;
  for (const rh_command *const *command = rh_commands; *command; command++) {
    const char *example = strstr(help_of(*command), "\nExample:\n  rehearse ");
    require(example, "%s has no example", (*command)->name);
    assert_contains(overview, rh_format("\n  %s ", (*command)->name).text);
    shell_expecting(*command == &rh_diagnose_command, "%s", strstr(example, "rehearse"));
  }
  assert_string_equal(shell_expecting(0, "rehearse help query").out, help_of(&rh_query_command));
  assert_contains(shell_expecting(0, "rehearse --version").out, "rehearse " RH_VERSION);
}

static void the_man_page_has_all_that_the_help_has(void **state) {
  const reply page =
      shell_expecting(0, "groff -man -ww -Tascii -P-cbou -rLL=300n $BUILD/rehearse.1");
  assert_string_equal(page.err, "");
  for (const rh_command *const *command = rh_commands; *command; command++) {
    const char *help = help_of(*command);
    const rh_option *option;
    assert_contains(page.out, (*command)->summary);
    assert_contains(page.out, (*command)->example);
    for (size_t i = 0; (option = rh_command_option(*command, i)); i++) {
      const rh_short_string name = rh_format("--%s", rh_option_name(option->id));
      assert_contains(help, name.text);
      assert_contains(page.out, name.text);
      assert_contains(page.out, option->help);
    }
  }
  assert_contains(page.out, "3      inconclusive");
  assert_contains(page.out, "NO_COLOR");
}

// `words` are as bash splits the line, and the last is being completed.
static const char *complete(const char *words) {
  write_file("drive.bash", "source \"$BUILD/rehearse.bash\"\n"
                           "compopt() { [[ $2 != default ]] || printf 'FILES '; }\n"
                           "COMP_WORDS=(rehearse \"$@\") COMP_CWORD=$#\n"
                           "current=${COMP_WORDS[-1]}\n"
                           "read -ra spec < <(complete -p rehearse)\n"
                           "${spec[-2]} rehearse \"${current#=}\" \"${COMP_WORDS[-2]}\"\n"
                           "printf %s \"${COMPREPLY[*]}\"\n");
  const reply printed = shell_expecting(0, "bash -u drive.bash %s", words);
  assert_string_equal(printed.err, "");
  return printed.out;
}

static void bash_completes_each_kind_of_word(void **state) {
  static const char *const rows[][2] = {
      {"ru", "run runs"},
      {"help di", "diagnose"},
      {"run --ju", "--junit"},
      {"query --", "--csv --db --json --help"},
      {"run x --backend m", "mock mpi"},
      {"run --backend mock,s", "mock,sim mock,stub"},
      {"run --backend = si", "sim"},
      {"run --protocol =", "ll ll128 simple"},
      {"run --assume ker", "kernel_overlap="},
      {"run --machine h", "FILES h100 h200 here.yaml"},
      {"run --seed ''", ""},
      {"run --seed 1 ''", "FILES "},
      {"run --trace ''", "FILES "},
      {"bench all_", "all_reduce all_gather"},
      {"bench all_reduce -o m", "min max"},
      {"bench -d bf", "bfloat16"},
      {"import --collective red", "reduce_scatter reduce"},
      {"diagnose -o ''", "FILES "},
      {"exec -- ./train --d", "FILES "},
      {"runs ''", ""},
      {"compare --db x.db m", "mine mock"},
  };
  write_sum();
  shell_expecting(0, "touch here.yaml && rehearse run sum.yaml --db x.db --tag mine &&"
                     "rehearse run sum.yaml --db x.db --tag 'm$(date)'");
  for (size_t i = 0; i < RH_LENGTH(rows); i++)
    assert_string_equal(complete(rows[i][0]), rows[i][1]);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      shell_test(each_example_works_as_written),
      shell_test(the_man_page_has_all_that_the_help_has),
      shell_test(bash_completes_each_kind_of_word),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
