/* random_program THREADS FIRST_SEED SEEDS: runs the program of each seed and prints the digest of its results.
 * With one thread it calls MPI_Init. random_program.h says how the programs are made. */
#include "random_program.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "finalize.h"

enum { STEPS = 4, MAX_THREADS = 4, MAX_DERIVATIONS = 2, BSEND_BYTES = 1 << 20 };

struct thread {
  pthread_t id;
  int number;
  int seed;
  MPI_Comm home; /* no other thread uses it */
  uint64_t digest;
  MPI_Comm kept[STEPS]; /* freed when all threads have ended */
  int kept_count;
};

static int thread_count;

static void act(struct actor* actor, const struct team* team) {
  static void (*const activities[])(struct actor*, const struct team*) = {
      exchange_messages,  repeat_persistent_messages, /* on a communicator that threads share */
      exchange_messages,  receive_from_anyone,
      run_collectives,    run_collectives,
      use_error_handlers, use_attributes, /* between two groups */
      shift_messages,     use_window,
      use_window};
  enum { IF_SHARED = 2, WITHOUT_DUP = 6, IF_INTER = 8, ALL = sizeof activities / sizeof *activities };
  const int if_inter = may_duplicate_intercommunicators(actor) ? IF_INTER : WITHOUT_DUP;
  for (int left = 1 + roll(&actor->common, 3); left > 0; left--) {
    activities[roll(&actor->common, team->is_shared ? IF_SHARED : team->is_inter ? if_inter : ALL)](actor, team);
  }
  if (!team->is_shared && !team->is_inter) run_neighbour_collectives(actor, team);
}

/* Each communicator is freed as soon as the next has been made from it, and the last perhaps with requests pending. */
static void act_on_new_communicator(struct actor* actor, struct thread* thread) {
  struct team team = team_of(thread->home);
  for (int left = 1 + roll(&actor->common, MAX_DERIVATIONS); left > 0; left--) {
    struct team parent = team;
    if (left == 1 && parent.sizes[0] > 1 && one_in(&actor->common, 5)) {
      team = derive_intercommunicator(actor, &parent);
    } else {
      MPI_Comm comm = derive_communicator(actor, &parent);
      team = comm == MPI_COMM_NULL ? (struct team){.comm = comm} : team_of(comm);
    }
    if (parent.comm != thread->home) MPI_Comm_free(&parent.comm);
    if (team.comm == MPI_COMM_NULL) return;
  }
  record(actor, team.rank);
  act(actor, &team);
  /* Open MPI's non-blocking collectives crash once their communicator has been freed, and so do Intel's receives. */
  if (one_in(&actor->own, 2) || (IS_OPEN_MPI && actor->pending.has_collective) || mpi_is("Intel"))
    complete_pending(actor);
  /* Open MPI may release an intercommunicator's memory under requests that still use it, even freed ones. */
  if (IS_OPEN_MPI && team.is_inter) {
    thread->kept[thread->kept_count++] = team.comm;
    return;
  }
  MPI_Comm_free(&team.comm);
}

static void* run_thread(void* argument) {
  struct thread* thread = argument;
  const struct team home = team_of(thread->home);
  struct team world = team_of(MPI_COMM_WORLD);
  world.is_shared = thread_count > 1;
  for (int step = 0; step < STEPS; step++) {
    const uint64_t state = mix(mix(thread->seed, thread->number), step);
    struct actor actor = {.common = {state},
                          .own = {mix(state, 1 + home.rank)},
                          .may_start_threads = thread_count > 1,
                          .first_tag = thread->number * (TAGS_PER_THREAD + 1)};
    const int place = roll(&actor.common, 6);
    place < 2 ? act(&actor, place == 0 ? &home : &world) : act_on_new_communicator(&actor, thread);
    complete_pending(&actor);
    MPI_Barrier(home.comm); /* now the sends whose requests were freed are over too */
    thread->digest = digest_and_free_buffers(&actor, thread->digest);
  }
  return NULL;
}

/* The digest of all ranks, on rank 0. */
static uint64_t run_seed(int seed) {
  struct thread threads[MAX_THREADS];
  for (int i = 0; i < thread_count; i++) {
    threads[i] = (struct thread){.number = i, .seed = seed};
    MPI_Comm_dup(MPI_COMM_WORLD, &threads[i].home);
  }
  for (int i = 1; i < thread_count; i++) {
    require(pthread_create(&threads[i].id, NULL, run_thread, &threads[i]) == 0, "a thread starts");
  }
  run_thread(&threads[0]);
  uint64_t own = team_of(MPI_COMM_WORLD).rank, all = 0;
  for (int i = 0; i < thread_count; i++) {
    if (i > 0) pthread_join(threads[i].id, NULL);
    MPI_Comm_free(&threads[i].home);
    own = mix(own, threads[i].digest);
  }
  MPI_Reduce(&own, &all, 1, MPI_UINT64_T, MPI_BXOR, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < thread_count; i++) {
    while (threads[i].kept_count > 0) MPI_Comm_free(&threads[i].kept[--threads[i].kept_count]);
  }
  return all;
}

int main(int argc, char** argv) {
  require(argc == 4, "the arguments are THREADS FIRST_SEED SEEDS");
  thread_count = atoi(argv[1]);
  const int first_seed = atoi(argv[2]), seeds = atoi(argv[3]);
  require(thread_count >= 1 && thread_count <= MAX_THREADS, "the number of threads is in range");
  int level = MPI_THREAD_MULTIPLE;
  thread_count > 1 ? MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level) : MPI_Init(&argc, &argv);
  require(level == MPI_THREAD_MULTIPLE, "the MPI provides MPI_THREAD_MULTIPLE");
  const struct team world = team_of(MPI_COMM_WORLD);
  require(world.sizes[0] <= MAX_RANKS, "the number of ranks is in range");

  static char bsend_space[BSEND_BYTES];
  MPI_Buffer_attach(bsend_space, sizeof bsend_space);
  for (int seed = first_seed; seed < first_seed + seeds; seed++) {
    const uint64_t digest = run_seed(seed);
    if (world.rank == 0) printf("seed %d: %016" PRIx64 "\n", seed, digest);
    fflush(stdout);
  }
  void* detached = NULL;
  int detached_bytes = 0;
  MPI_Buffer_detach(&detached, &detached_bytes);
  finalize_when_settled();
  printf("@done %d/%d\n", world.rank, world.sizes[0]);
  return 0;
}
