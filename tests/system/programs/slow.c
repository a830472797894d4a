/* Jobs of two ranks that are slow for a known reason. Most work is a sleep, which a busy machine changes little. Each
 * rank prints how long it really waited where the tests need to know. */
#include <dlfcn.h>
#include <time.h>
#include <unistd.h>

#include "steps.h"

enum { kRounds = 6 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* So many calls that the flight recorder keeps little of the run. */
static void end_round(void) {
  int out = 0;
  int in = 0;
  for (int i = 0; i < 500; i++)
    MPI_Sendrecv(&out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

/* Rank `heavy` has more work, or each rank in turn if that is negative. */
static void rounds_with_barrier(int heavy) {
  MPI_Comm named = MPI_COMM_NULL;
  MPI_Comm_dup(WORLD, &named);
  MPI_Comm_set_name(named, "fluid");
  double entered[kRounds];
  double latest[kRounds];
  for (int round = 0; round < kRounds; round++) {
    usleep(rank == (heavy < 0 ? round % size : heavy) ? 300000 : 50000);
    entered[round] = now();
    MPI_Barrier(named); /* place: barrier */
    end_round();
  }
  MPI_Allreduce(entered, latest, kRounds, MPI_DOUBLE, MPI_MAX, WORLD);
  for (int round = 0; round < kRounds; round++) printf("waited=%f\n", latest[round] - entered[round]);
  MPI_Comm_free(&named);
}

static void uneven(void) { rounds_with_barrier(1); }
static void alternating(void) { rounds_with_barrier(-1); }

static void balanced(void) {
  for (int round = 0; round < 5; round++) {
    usleep(300000);
    MPI_Barrier(WORLD);
  }
}

static void relay(void) {
  for (int round = 0; round < kRounds; round++) {
    double sent = 0;
    const double entered = now();
    if (rank == 1 || round > 0) {
      MPI_Recv(&sent, 1, MPI_DOUBLE, other, 0, WORLD, MPI_STATUS_IGNORE); /* place: relay */
      printf("waited=%f\n", sent > entered ? sent - entered : 0);
    }
    usleep(150000);
    sent = now();
    if (rank == 0 || round < kRounds - 1) MPI_Send(&sent, 1, MPI_DOUBLE, other, 0, WORLD);
    end_round();
  }
}

static void late_receiver(void) {
  int value = 0;
  if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 0, WORLD); /* place: send */
  if (rank == 1) usleep(300000);
  if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void chatter(void) {
  double out = 0;
  double in = 0;
  for (const double end = now() + 1; now() < end;) {
    for (int i = 0; i < 1000; i++)
      MPI_Sendrecv(&out, 1, MPI_DOUBLE, 0, 0, &in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  }
}

static void small_writes(void) {
  MPI_File file = MPI_FILE_NULL;
  double value = 0;
  long writes = 0;
  MPI_File_open(WORLD, "field.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
  for (const double end = now() + 1; now() < end; writes++)
    MPI_File_write_at(file, 8 * (writes * size + rank), &value, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_read_at_all(file, 0, &value, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  printf("writes=%ld\n", writes);
}

static void phases(void) {
  MPI_Pcontrol(1, (const char*)8); /* a call that was not written for phases */
  MPI_Pcontrol(1, "assemble");
  usleep(200000);
  MPI_Pcontrol(-1, "assemble");
  MPI_Pcontrol(1, "solve");
  usleep(rank == 1 ? 600000 : 0);
  MPI_Barrier(WORLD);
  MPI_Pcontrol(-1, "solve");
}

static void uneven_while_paused(void) {
  MPI_Pcontrol(0);
  usleep(rank == 1 ? 1500000 : 0);
  MPI_Barrier(WORLD);
  MPI_Pcontrol(1);
}

static void compute(void) {
  const double began = now();
  for (int round = 1; round <= 25; round++) {
#pragma omp parallel
    while (now() < began + 0.1 * round) {
    }
    MPI_Barrier(WORLD);
  }
}

static void large_messages(void) {
  static char out[1 << 20];
  static char in[sizeof out];
  for (int round = 0; round < 4; round++)
    MPI_Sendrecv(out, sizeof out, MPI_CHAR, other, 0, in, sizeof in, MPI_CHAR, other, 0, WORLD, MPI_STATUS_IGNORE);
}

static void through_library(void) {
  int (*solve)(int) = NULL;
  *(void**)&solve = dlsym(dlopen(getenv("SOLVER"), RTLD_NOW), "solve");
  printf("solved=%d\n", solve(1)); /* place: solve */
}

int main(int argc, char** argv) {
  const struct step steps[] = {{"uneven", uneven},
                               {"alternating", alternating},
                               {"balanced", balanced},
                               {"relay", relay},
                               {"late-receiver", late_receiver},
                               {"chatter", chatter},
                               {"small-writes", small_writes},
                               {"phases", phases},
                               {"paused", uneven_while_paused},
                               {"compute", compute},
                               {"large", large_messages},
                               {"library", through_library},
                               {NULL, NULL}};
  return run_steps(argc, argv, steps);
}
