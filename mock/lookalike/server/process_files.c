#include "mock/lookalike/server/process_files.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"

typedef struct file_text {
  char text[4096];
  size_t size;
} file_text;

static void read_file(rh_short_string path, file_text *read) {
  FILE *file = fopen(path.text, "re");
  read->size = file ? fread(read->text, 1, sizeof read->text - 1, file) : 0;
  read->text[read->size] = '\0';
  if (file)
    fclose(file);
}

bool rh_list_threads(rh_arena *arena, int pid, rh_process_ids *threads) {
  DIR *folder = opendir(rh_format("/proc/%d/task", pid).text);
  bool is_whole = folder != NULL;
  for (const struct dirent *entry; is_whole && (entry = readdir(folder));) {
    const int thread = (int)strtol(entry->d_name, NULL, 10);
    is_whole = thread == 0 || rh_succeeds(RH_PUSH(arena, *threads, thread));
  }
  if (folder)
    closedir(folder);
  return is_whole;
}

bool rh_list_children(rh_arena *arena, int pid, rh_process_ids *children) {
  rh_process_ids threads = {0};
  bool is_whole = rh_list_threads(arena, pid, &threads);
  for (size_t i = 0; is_whole && i < threads.count; i++) {
    FILE *file = fopen(rh_format("/proc/%d/task/%d/children", pid, threads.items[i]).text, "re");
    is_whole = file != NULL;
    for (char word[16]; is_whole && fscanf(file, "%15s", word) == 1;)
      is_whole = rh_succeeds(RH_PUSH(arena, *children, (int)strtol(word, NULL, 10)));
    if (file)
      fclose(file);
  }
  return is_whole;
}

// Who can wake a thread that sleeps on this address follows from who can have it mapped.
static rh_thread_activity activity_of_futex(int pid, int thread, unsigned long long address) {
  FILE *maps = fopen(rh_format("/proc/%d/task/%d/maps", pid, thread).text, "re");
  char *line = NULL;
  size_t room = 0;
  rh_thread_activity activity = RH_THREAD_RUNS;
  while (maps && getline(&line, &room, maps) > 0) {
    char *at = line; // "START-END rwxp ..."
    const unsigned long long start = strtoull(at, &at, 16);
    const unsigned long long end = strtoull(at + 1, &at, 16);
    if (start <= address && address < end)
      activity = at[4] == 'p'                         ? RH_THREAD_AWAITS_THREAD
                 : strstr(at, " /dev/zero (deleted)") ? RH_THREAD_AWAITS_RELATIVE
                                                      : RH_THREAD_RUNS;
  }
  free(line);
  if (maps)
    fclose(maps);
  return activity;
}

// A pipe that this process has too may be written from outside the program.
static bool is_inner_pipe(int pid, unsigned long long descriptor) {
  const rh_short_string path = rh_format("/proc/%d/fd/%llu", pid, descriptor);
  char target[sizeof "pipe:"] = "";
  struct stat theirs;
  struct stat own;
  if (readlink(path.text, target, sizeof target - 1) < 0 || strcmp(target, "pipe:") != 0 ||
      stat(path.text, &theirs) != 0)
    return false;
  const int same_number[] = {STDIN_FILENO, (int)descriptor};
  for (size_t i = 0; i < RH_LENGTH(same_number); i++)
    if (fstat(same_number[i], &own) == 0 && own.st_dev == theirs.st_dev &&
        own.st_ino == theirs.st_ino)
      return false;
  return true;
}

static rh_thread_activity activity_of_poll(bool has_descriptors, bool has_limit) {
  return !has_descriptors ? RH_THREAD_RUNS
         : has_limit      ? RH_THREAD_POLLS
                          : RH_THREAD_AWAITS_DESCRIPTOR;
}

static rh_thread_activity activity_in_call(int pid, int thread) {
  file_text file;
  read_file(rh_format("/proc/%d/task/%d/syscall", pid, thread), &file);
  char *at = file.text;
  const long call = strtol(at, &at, 10);
  unsigned long long arguments[4];
  if (at == file.text)
    return RH_THREAD_RUNS;
  for (size_t i = 0; i < RH_LENGTH(arguments); i++)
    arguments[i] = strtoull(at, &at, 16);
  switch (call) {
  case SYS_futex:
    return arguments[3] ? RH_THREAD_RUNS : activity_of_futex(pid, thread, arguments[0]);
  case SYS_wait4:
  case SYS_waitid:
    return RH_THREAD_AWAITS_RELATIVE;
  case SYS_rt_sigsuspend:
    return RH_THREAD_AWAITS_DESCRIPTOR;
  case SYS_read:
    return is_inner_pipe(pid, arguments[0]) ? RH_THREAD_AWAITS_RELATIVE : RH_THREAD_RUNS;
  case SYS_ppoll:
    return activity_of_poll(arguments[1], arguments[2]);
#ifdef SYS_poll
  case SYS_poll:
    return activity_of_poll(arguments[1], (int)arguments[2] >= 0);
  case SYS_epoll_wait:
#endif
  case SYS_epoll_pwait:
    return activity_of_poll(true, (int)arguments[3] >= 0);
  default:
    return RH_THREAD_RUNS;
  }
}

static uint64_t bit_of(int signal) {
  return UINT64_C(1) << (signal - 1);
}

// The signals that end a program are no part of a healthy run.
rh_thread_sample rh_sample_thread(int pid, int thread) {
  file_text status;
  read_file(rh_format("/proc/%d/task/%d/status", pid, thread), &status);
  const char *switches = strstr(status.text, "voluntary_ctxt_switches");
  const char *caught = strstr(status.text, "\nSigCgt:");
  const uint64_t handled = caught ? strtoull(caught + strlen("\nSigCgt:"), NULL, 16) : UINT64_MAX;
  const uint64_t reports =
      bit_of(SIGALRM) | bit_of(SIGIO) | bit_of(SIGUSR1) | bit_of(SIGUSR2) | ~(bit_of(SIGRTMIN) - 1);
  rh_thread_sample sample = {
      .history = rh_mix(rh_key_of_text(switches ? switches : "").low + (uint64_t)thread)};
  // The first thread stays listed after pthread_exit, as does a process that nobody has waited for.
  if (strstr(status.text, "\nState:\tZ")) {
    sample.activity = RH_THREAD_AWAITS_THREAD;
    return sample;
  }
  sample.activity =
      strcasestr(status.text, "\nState:\tt") ? RH_THREAD_IS_STOPPED : activity_in_call(pid, thread);
  sample.awaits_signals = handled & reports;
  sample.awaits_children = handled & bit_of(SIGCHLD);
  return sample;
}

int rh_open_process_handle(int pid) {
  enum {
    PIDFD_OPEN = 434 // on every architecture, and newer than some C libraries
  };
  return (int)syscall(PIDFD_OPEN, pid, 0);
}

static bool read_ending_from_stat(int pid, int *ending) {
  enum {
    FLAGS_FIELD = 9,
    ENDING_FIELD = 52,
    IS_EXITING = 4
  };
  file_text stat;
  read_file(rh_format("/proc/%d/stat", pid), &stat);
  const char *at = strrchr(stat.text, ')'); // the end of the second field
  bool is_exiting = false;
  for (int field = 3; at && (at = strchr(at + 1, ' ')); field++) {
    if (field == FLAGS_FIELD)
      is_exiting = strtoul(at, NULL, 10) & IS_EXITING;
    if (field == ENDING_FIELD) {
      *ending = (int)strtol(at, NULL, 10);
      return is_exiting;
    }
  }
  return false;
}

bool rh_read_ending(int pid, int handle, int *ending) {
  // This is Linux's struct pidfd_info, as far as it is needed.
  struct {
    uint64_t mask;
    uint32_t others[13];
    int32_t exit_code;
  } info = {0};
  const uint64_t has_exit_code = 1 << 3;
  const bool is_in_stat = read_ending_from_stat(pid, ending);
  info.mask = has_exit_code;
  if (handle < 0 || ioctl(handle, _IOWR(0xff, 11, info), &info) != 0 ||
      !(info.mask & has_exit_code))
    return is_in_stat;
  *ending = info.exit_code;
  return true;
}

rh_short_string rh_process_ending(int ending) {
  return WIFSIGNALED(ending)
             ? rh_format("died of signal %d (%s)", WTERMSIG(ending), strsignal(WTERMSIG(ending)))
             : rh_format("exited with status %d", WEXITSTATUS(ending));
}

rh_short_string rh_read_program_name(int pid) {
  file_text words;
  read_file(rh_format("/proc/%d/cmdline", pid), &words);
  const char *program = basename(words.text);
  for (const char *word = words.text;
       rh_starts_with(program, "python") && word < words.text + words.size;
       word += strlen(word) + 1)
    if (strlen(word) > strlen(".py") && strcmp(word + strlen(word) - strlen(".py"), ".py") == 0)
      return rh_format("%s", basename(word));
  return rh_format("%s", program);
}
