#include "cli/print/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/print/escape.h"

#define FIRST_DELAY (RH_SECOND / 2)
#define TICK (RH_SECOND / 10)

enum {
  USUAL_COLUMNS = 80,
  LONGEST_LINE = 512
};

// Only the main thread starts and ends the ticker. The lock guards the rest.
static struct {
  bool is_running;
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t ending;
  bool must_end;
  rh_nanoseconds start;
  char work[LONGEST_LINE];  // empty while the line is hidden
  char drawn[LONGEST_LINE]; // what the terminal has now
  size_t drawn_columns;
  _Atomic double share;   // the work sets this often, so it takes no lock
  atomic_bool is_new_run; // since the last tick
} ticker = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool rh_is_screen(int descriptor) {
  const char *kind = getenv("TERM");
  return isatty(descriptor) && !(kind && strcmp(kind, "dumb") == 0);
}

// A line that wrapped could not be wiped, so the last column stays empty.
static size_t most_columns(void) {
  struct winsize size;
  return (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                      : USUAL_COLUMNS) -
         1U;
}

static void draw(const char *text) {
  char line[LONGEST_LINE] = "";
  const size_t most = most_columns();
  size_t columns = 0;
  for (char *end = line; *text;) {
    const rh_glyph glyph = rh_glyph_at(text);
    if (columns + glyph.columns > most || end + sizeof glyph.shown > line + sizeof line)
      break;
    end = stpcpy(end, glyph.shown);
    columns += glyph.columns;
    text += glyph.length;
  }
  if (strcmp(line, ticker.drawn) == 0)
    return;
  dprintf(STDERR_FILENO, "\r%*s\r%s", (int)RH_MIN_OF(ticker.drawn_columns, most), "", line);
  memcpy(ticker.drawn, line, sizeof line);
  ticker.drawn_columns = columns;
}

static void draw_work(void) {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (!*ticker.work || (foreground > 0 && foreground != getpgrp()))
    return;
  const long long seconds = (rh_monotonic_time() - ticker.start) / RH_SECOND;
  char text[2 * LONGEST_LINE];
  const double share = ticker.share;
  const bool has_share = !atomic_exchange(&ticker.is_new_run, false) && share > 0;
  snprintf(text, sizeof text, "[%lld:%02lld%s] %s ", seconds / 60, seconds % 60,
           has_share ? rh_format(", %d%%", (int)RH_MIN_OF(100 * share, 99)).text : "", ticker.work);
  draw(text);
}

static void *tick(void *unused) {
  pthread_mutex_lock(&ticker.lock);
  for (rh_nanoseconds next = ticker.start + FIRST_DELAY; !ticker.must_end;) {
    const struct timespec due = {next / RH_SECOND, next % RH_SECOND};
    if (pthread_cond_timedwait(&ticker.ending, &ticker.lock, &due) == 0)
      continue;
    draw_work();
    next = rh_monotonic_time() + TICK;
  }
  pthread_mutex_unlock(&ticker.lock);
  return unused;
}

// The thread takes no signal, since a supervisor puts off Ctrl-C by blocking it. If the thread
// cannot start, the progress is just not shown.
static void start(void) {
  pthread_condattr_t attributes;
  sigset_t all;
  sigset_t usual;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&ticker.ending, &attributes);
  pthread_condattr_destroy(&attributes);
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &usual);
  ticker.is_running =
      rh_is_screen(STDERR_FILENO) && !pthread_create(&ticker.thread, NULL, tick, NULL);
  pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

void rh_progress_show(const char *format, ...) {
  if (!ticker.start) {
    ticker.start = rh_monotonic_time();
    start();
  }
  fflush(stdout);
  rh_progress_set_share(0);
  va_list arguments;
  va_start(arguments, format);
  pthread_mutex_lock(&ticker.lock);
  vsnprintf(ticker.work, sizeof ticker.work, format, arguments);
  pthread_mutex_unlock(&ticker.lock);
  va_end(arguments);
}

void rh_progress_set_share(double share) {
  atomic_store_explicit(&ticker.share, share, memory_order_relaxed);
  if (share == 0)
    atomic_store_explicit(&ticker.is_new_run, true, memory_order_relaxed);
}

void rh_progress_hide(void) {
  if (!ticker.is_running)
    return;
  pthread_mutex_lock(&ticker.lock);
  *ticker.work = '\0';
  if (*ticker.drawn)
    draw("");
  pthread_mutex_unlock(&ticker.lock);
}

void rh_progress_stop(void) {
  if (!ticker.is_running)
    return;
  rh_progress_hide();
  pthread_mutex_lock(&ticker.lock);
  ticker.must_end = true;
  pthread_cond_signal(&ticker.ending);
  pthread_mutex_unlock(&ticker.lock);
  pthread_join(ticker.thread, NULL);
  ticker.is_running = false;
}
