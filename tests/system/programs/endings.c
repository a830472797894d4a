/* endings STEP: a job that ends badly. Unless a step says otherwise, it is the last rank that fails. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int rank, size;
static int* volatile nowhere;

static int is_last(void) { return rank == size - 1; }

static void say(const char* word) {
  printf("@%s %d/%d\n", word, rank, size);
  fflush(stdout);
}

static void sum(void) {
  int value = 1;
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void deadlock(void) {
  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(&value, 1, MPI_INT, (rank + 1) % size, 7, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void mismatch(void) {
  int value = 0;
  if (is_last()) MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

static void straggle(void) {
  while (is_last()) sleep(1);
}

static void loop(void) {
  for (int step = 0; step < 30000; step++) {
    usleep(10000);
    sum();
  }
}

static void crash(void) {
  if (is_last()) *nowhere = 1;
}

/* As when a library takes a header off a null pointer: the address wraps round to the top. */
static void crash_below_null(void) {
  if (is_last()) nowhere[-64] = 1;
}

static void on_fault(int number) {
  static const char words[] = "the program's own handler\n";
  if (write(STDOUT_FILENO, words, sizeof words - 1) > 0) signal(number, SIG_DFL);
}

static void crash_with_handler(void) {
  struct sigaction now;
  sigaction(SIGSEGV, NULL, &now);
  if (now.sa_handler == on_fault) crash();
}

static void leave(void) {
  if (is_last()) exit(3);
}

static void be_killed(void) {
  if (is_last()) raise(SIGKILL);
}

static void give_up(void) {
  if (is_last()) MPI_Abort(MPI_COMM_WORLD, 4);
}

static void outgrow(void) {
  enum { kBlock = 4 << 20 };
  for (int step = 0; step < 64; step++) {
    if (is_last()) (void)mmap(NULL, kBlock, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    usleep(50000);
    sum();
  }
  be_killed();
}

static void leak_communicators(void) {
  for (int step = 0; step < 70000; step++) {
    MPI_Comm copy = MPI_COMM_NULL;
    for (int turn = 0; turn < 2; turn++) {
      MPI_Comm_dup(MPI_COMM_SELF, &copy);
      MPI_Comm_free(&copy);
    }
    MPI_Comm_split(MPI_COMM_SELF, 0, 0, &copy); /* leaked */
  }
}

static void leak_windows(void) {
  static int cell;
  MPI_Win window = MPI_WIN_NULL;
  for (int step = 0; step < 70000; step++) MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_SELF, &window);
}

static void leak_files(void) {
  while (is_last()) {
    if (open("/dev/null", O_RDONLY) < 0) abort();
  }
}

/* Open MPI connects at the first message, so no other may come before. */
static void connect_without_descriptors(void) {
  int value = 0;
  if (is_last()) {
    while (open("/dev/null", O_RDONLY) >= 0) continue;
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    usleep(500000);
    MPI_Ssend(&value, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD);
  }
}

static void* idle(void* nothing) { return pause() ? nothing : NULL; }

static void start_threads(void) {
  for (pthread_t thread; is_last();) {
    if (pthread_create(&thread, NULL, idle, NULL) != 0) exit(1);
  }
}

static void reserve_memory(void) {
  while (is_last()) {
    if (mmap(NULL, 16 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) abort();
  }
}

static void overflow_stack(void) {
  volatile char cells[is_last() ? 32 << 20 : 1];
  cells[0] = 1;
  say(cells[0] ? "filled" : "");
}

static void fill_shm(void) {
  enum { kBytes = 128 << 20 };
  const int file = is_last() ? open("/dev/shm", O_TMPFILE | O_RDWR, 0600) : -1;
  if (ftruncate(file, kBytes) == 0) memset(mmap(NULL, kBytes, PROT_WRITE, MAP_SHARED, file, 0), 1, kBytes);
}

static void illegal_instruction(void) {
#ifdef __x86_64__
  if (is_last()) __asm__("ud2");
#else
  if (is_last()) raise(SIGILL);
#endif
}

static void read_input(void) {
  if (rank == 0 && getchar() == EOF) say("no-input");
}

static void skip_write(void) {
  MPI_File file = MPI_FILE_NULL;
  MPI_File_open(MPI_COMM_WORLD, "result.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  if (!is_last()) MPI_File_write_at_all(file, 0, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
}

static void spawn_no_mpi(void) {
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_spawn("sleep", (char*[]){"100", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
}

static void send_both(void) {
  static char data[1 << 20];
  MPI_Send(data, sizeof data, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
  MPI_Recv(data, sizeof data, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void large_tag(void) {
  if (is_last()) MPI_Send(&rank, 1, MPI_INT, 0, INT_MAX, MPI_COMM_WORLD);
}

static void count_overflow(void) {
  const volatile size_t bytes = (size_t)INT_MAX + 1;
  if (is_last()) MPI_Send(&rank, (int)bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
}

static void finalize_early(void) { MPI_Finalize(); }

static const struct {
  const char* name;
  void (*run)(void);
} kSteps[] = {{"sum", sum},
              {"deadlock", deadlock},
              {"mismatch", mismatch},
              {"straggle", straggle},
              {"loop", loop},
              {"crash", crash},
              {"crash-below-null", crash_below_null},
              {"crash-with-handler", crash_with_handler},
              {"exit", leave},
              {"killed", be_killed},
              {"abort", give_up},
              {"outgrow", outgrow},
              {"leak-communicators", leak_communicators},
              {"leak-windows", leak_windows},
              {"leak-files", leak_files},
              {"start-threads", start_threads},
              {"reserve-memory", reserve_memory},
              {"overflow-stack", overflow_stack},
              {"fill-shm", fill_shm},
              {"illegal-instruction", illegal_instruction},
              {"read-input", read_input},
              {"skip-write", skip_write},
              {"spawn-no-mpi", spawn_no_mpi},
              {"send-both", send_both},
              {"large-tag", large_tag},
              {"count-overflow", count_overflow},
              {"finalize-early", finalize_early}};

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (strcmp(argv[1], "crash-with-handler") == 0) signal(SIGSEGV, on_fault);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (strcmp(argv[1], "connect-without-descriptors") == 0) connect_without_descriptors();
  sum();
  say("init");
  for (size_t step = 0; step < sizeof kSteps / sizeof *kSteps; step++) {
    if (strcmp(argv[1], kSteps[step].name) == 0) kSteps[step].run();
  }
  sum();
  MPI_Finalize();
  say("done");
  return 0;
}
