/* Each rank tells how many more descriptors it can open, and rank 0 how many more threads it can start. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>

#include "steps.h"

enum { kMost = 1000 };

static void descriptors(void) {
  int opened[kMost];
  int count = 0;
  while (count < kMost && (opened[count] = open("/dev/null", O_RDONLY)) >= 0) count++;
  printf("descriptors %d=%d\nlimit %d=%ld\n", rank, count, rank, sysconf(_SC_OPEN_MAX));
  while (count > 0) close(opened[--count]);
}

static void* await_release(void* release) {
  sem_wait(release);
  return NULL;
}

static void threads(void) {
  pthread_t started[kMost];
  sem_t release;
  int count = 0;
  MPI_Barrier(WORLD);
  if (rank == 0) {
    sem_init(&release, 0, 0);
    while (count < kMost && pthread_create(&started[count], NULL, await_release, &release) == 0) count++;
    printf("threads 0=%d\n", count);
    for (int one = 0; one < count; one++) sem_post(&release);
    while (count > 0) pthread_join(started[--count], NULL);
  }
  MPI_Barrier(WORLD);
}

int main(int argc, char** argv) {
  return run_steps(argc, argv, (struct step[]){{"descriptors", descriptors}, {"threads", threads}, {0}});
}
