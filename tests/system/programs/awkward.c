/* Does to its process what a library in it must put up with: awkward HABIT... Every habit is kept up from before
 * MPI_Init to after MPI_Finalize. It prints "@done rank/size" if all went as it does without any library. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum Moment { kBeforeInit, kRunning, kAfterFinalize };
static char** habits;
static int rank;
static int size;

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "awkward: wrong: %s\n", what);
  _exit(9);
}

static int has(const char* habit) {
  for (char** word = habits; *word; word++) {
    if (strcmp(*word, habit) == 0) return 1;
  }
  return 0;
}

/* One child runs the exit handlers, and one becomes another program. wait() must find these two and no other. */
static void fork_and_wait(void) {
  int status = 0;
  const pid_t exiting = fork();
  if (exiting == 0) exit(3);
  require(TEMP_FAILURE_RETRY(wait(&status)) == exiting && WEXITSTATUS(status) == 3, "the child that exits");
  const pid_t other = fork();
  if (other == 0) _exit(execlp("sh", "sh", "-c", "exit 4", NULL));
  require(TEMP_FAILURE_RETRY(wait(&status)) == other && WEXITSTATUS(status) == 4, "the child that execs");
  require(wait(NULL) < 0 && errno == ECHILD, "a child that is not the program's");
}

static volatile sig_atomic_t strange_signal;
static void note_signal(int number) { strange_signal = number == SIGALRM ? strange_signal : number; }

/* The timer interrupts every system call that waits. MPICH takes SIGUSR1 for itself. */
static void handle_signals(enum Moment moment) {
  const int numbers[] = {SIGALRM, SIGUSR2, SIGTERM, SIGINT, SIGPIPE, SIGCHLD, SIGRTMIN, SIGRTMAX};
  const struct sigaction ours = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  const struct itimerval often = {{0, 2000}, {0, 2000}};
  struct sigaction found;
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, NULL, &blocked);
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    sigaction(numbers[i], &ours, &found);
    require(moment == kBeforeInit || found.sa_handler == note_signal, "a handler was replaced");
    require(!sigismember(&blocked, numbers[i]), "a signal was left blocked");
  }
  require(!strange_signal, "a signal that the program did not cause");
  setitimer(ITIMER_REAL, &often, NULL);
}

enum { kFirstFree = 3, kTaken = 64 };
static int numbers_taken;

/* The numbers are used again at once, so that a write to one of them, or its closing, shows. */
static void close_everything(void) {
  closefrom(kFirstFree);
  for (int fd = kFirstFree; fd < kTaken; fd++) require(open(".", O_TMPFILE | O_RDWR, 0600) == fd, "open");
  numbers_taken = 1;
}

static void check_descriptors(void) {
  struct stat status;
  for (int fd = kFirstFree; numbers_taken && fd < kTaken; fd++) {
    require(fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0, "a descriptor was used");
  }
}

static void misbehave(enum Moment moment) {
  check_descriptors();
  if (has("fork")) fork_and_wait();
  if (has("signals")) handle_signals(moment);
  if (has("chdir")) require(chdir(moment == kBeforeInit ? "tmp" : "/") == 0, "chdir");
  if (has("ignore-sigchld")) require(signal(SIGCHLD, SIG_IGN) == SIG_IGN || moment == kBeforeInit, "SIGCHLD");
  if (has("close-stdin") && moment == kBeforeInit) close(STDIN_FILENO);
  if (has(moment == kBeforeInit ? "close-early" : "close-late") && moment != kAfterFinalize) close_everything();
}

static void* use_mpi(void* unused) {
  int provided = 0;
  int one = 1;
  int total = 0;
  MPI_Init_thread(NULL, NULL, MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  misbehave(kRunning);
  MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  require(total == size, "sum");
  /* No MPI can finalize without its own descriptors. */
  if (!has("close-late")) MPI_Finalize();
  return unused;
}

int main(int argc, char** argv) {
  char done[64];
  pthread_t thread;
  require(argc > 1, "no habit is named");
  habits = argv + 1;
  misbehave(kBeforeInit);
  if (has("thread")) {
    require(pthread_create(&thread, NULL, use_mpi, NULL) == 0 && pthread_join(thread, NULL) == 0, "the thread");
  } else {
    use_mpi(NULL);
  }
  misbehave(kAfterFinalize);
  snprintf(done, sizeof done, "@done %d/%d", rank, size);
  if (has("exec")) execlp("echo", "echo", done, NULL);
  return puts(done) < 0;
}
