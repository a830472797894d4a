/* The frame of a test program. Each argument names a step, and every rank that finishes prints "@done rank/size". */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "finalize.h"

#define WORLD MPI_COMM_WORLD

static int rank;
static int size;
static int other; /* with two ranks */

struct step {
  const char* name;
  void (*run)(void);
};

/* A step with a null name ends the table, and "all" runs every one. */
static inline int run_steps(int argc, char** argv, const struct step* steps) {
  int provided = 0;
  const char* level = getenv("THREAD_LEVEL");
  level ? MPI_Init_thread(&argc, &argv, level[0] == 'm' ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED, &provided)
        : MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  other = 1 - rank;
  printf("@init %d/%d\n", rank, size);
  fflush(stdout);
  for (int arg = 1; arg < argc; arg++) {
    int found = 0;
    for (const struct step* step = steps; step->name; step++) {
      if (strcmp(argv[arg], step->name) != 0 && strcmp(argv[arg], "all") != 0) continue;
      step->run();
      found = 1;
    }
    if (!found) MPI_Abort(WORLD, 9);
  }
  finalize_when_settled();
  printf("@done %d/%d\n", rank, size);
  return 0;
}
