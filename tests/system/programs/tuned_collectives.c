/* Collective calls for the tuning. A wrong result aborts the job. SEED chooses the random ones. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/resource.h>
#include <time.h>

#include "steps.h"

enum { kLarge = 1 << 15 }; /* 256 KiB of int64_t */

static void require(int holds, const char* what, long detail) {
  if (holds) return;
  fprintf(stderr, "wrong on rank %d: %s (%ld)\n", rank, what, detail);
  MPI_Abort(WORLD, 9);
}

static int number_in(const char* variable, int otherwise) {
  const char* text = getenv(variable);
  return text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* `shared` runs alike on all ranks, and `own` does not. */
struct dice {
  uint64_t shared, own;
};

static int roll(uint64_t* state, int sides) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (int)((*state >> 33) % (unsigned)sides);
}

/* The MPI's own function, which mpitune does not see. */
#define OWN(name) ((__typeof__(&MPI_##name))dlsym(RTLD_DEFAULT, "PMPI_" #name))

/* Two buffers with the same random content: one for the tuned call and one for the MPI's own. */
struct pair {
  char *tuned, *own;
  size_t bytes;
};

static struct pair make_pair(struct dice* dice, size_t bytes) {
  struct pair pair = {malloc(bytes + 8), malloc(bytes + 8), bytes + 8};
  for (size_t at = 0; at < pair.bytes; at++) pair.tuned[at] = (char)(roll(&dice->own, 4) ? roll(&dice->own, 256) : 0);
  memcpy(pair.own, pair.tuned, pair.bytes);
  return pair;
}

static void compare_and_free(struct pair pair, const char* what, int count) {
  require(memcmp(pair.tuned, pair.own, pair.bytes) == 0, what, count);
  free(pair.tuned);
  free(pair.own);
}

static int some_count(struct dice* dice, int is_rooted, int element) {
  const int kind = roll(&dice->shared, 10);
  if (kind == 0) return 0;
  if (is_rooted) return (65536 + roll(&dice->shared, 9000)) / element + 1;
  return 1 + roll(&dice->shared, kind < 5 ? 9 : 20000 / element);
}

/* So many ints, as this rank describes them: plainly, as one block, with holes, or backwards. */
struct layout {
  int count;
  MPI_Datatype type;
};

static struct layout some_layout(struct dice* dice, int ints) {
  struct layout layout = {1, MPI_INT};
  MPI_Datatype inner = MPI_DATATYPE_NULL;
  const int kind = ints == 0 ? 0 : roll(&dice->own, 4);
  if (kind == 0) return (struct layout){ints, MPI_INT};
  if (kind == 1) MPI_Type_contiguous(ints, MPI_INT, &layout.type);
  if (kind == 2) {
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &layout.type);
    layout.count = ints;
  }
  if (kind == 3) {
    MPI_Type_indexed(2, (int[]){ints - ints / 2, ints / 2}, (int[]){ints, 0}, MPI_INT, &inner);
    MPI_Type_create_resized(inner, 0, (MPI_Aint)(2 * sizeof(int)) * ints, &layout.type);
    MPI_Type_free(&inner);
  }
  MPI_Type_commit(&layout.type);
  return layout;
}

static void free_layout(struct layout layout) {
  if (layout.type != MPI_INT) MPI_Type_free(&layout.type);
}

/* The MPI's own calls get plain ints: some go wrong where the ranks' types differ. */
static int* to_plain(const char* data, struct layout layout, int blocks, int ints) {
  int* plain = malloc(sizeof(int) * blocks * ints + 1);
  MPI_Pack(data, layout.count * blocks, layout.type, plain, (int)sizeof(int) * blocks * ints, &(int){0}, MPI_COMM_SELF);
  return plain;
}

static void from_plain(int* plain, char* data, struct layout layout, int blocks, int ints) {
  if (ints > 0)
    MPI_Unpack(plain, (int)sizeof(int) * blocks * ints, &(int){0}, data, layout.count * blocks, layout.type,
               MPI_COMM_SELF);
  free(plain);
}

static void compare_bcast(struct dice* dice, MPI_Comm comm, int ranks) {
  const int ints = some_count(dice, 1, sizeof(int));
  const int root = roll(&dice->shared, ranks);
  const struct layout layout = some_layout(dice, ints);
  const struct pair data = make_pair(dice, 2 * sizeof(int) * ints);
  /* Only MPICH's family has the large-count form, and ranks may mix the two. */
  int (*large)(void*, MPI_Count, MPI_Datatype, int, MPI_Comm) = NULL;
  if (dlsym(RTLD_DEFAULT, "PMPI_Bcast_c") && roll(&dice->own, 2)) *(void**)&large = dlsym(RTLD_DEFAULT, "MPI_Bcast_c");
  large ? large(data.tuned, layout.count, layout.type, root, comm)
        : MPI_Bcast(data.tuned, layout.count, layout.type, root, comm);
  int* plain = to_plain(data.own, layout, 1, ints);
  OWN(Bcast)(plain, ints, MPI_INT, root, comm);
  from_plain(plain, data.own, layout, 1, ints);
  compare_and_free(data, "MPI_Bcast", ints);
  free_layout(layout);
}

static void compare_blocks(struct dice* dice, MPI_Comm comm, int ranks, int gathers) {
  const int ints = some_count(dice, 0, sizeof(int));
  const int in_place = roll(&dice->shared, 3) == 0;
  const struct layout out = some_layout(dice, ints);
  const struct layout in = some_layout(dice, ints);
  const struct pair sent = make_pair(dice, 2 * sizeof(int) * ints * ranks);
  const struct pair got = make_pair(dice, 2 * sizeof(int) * ints * ranks);
  (gathers ? MPI_Allgather : MPI_Alltoall)(in_place ? MPI_IN_PLACE : sent.tuned, out.count, out.type, got.tuned,
                                           in.count, in.type, comm);
  int* plain_out = to_plain(sent.own, out, ranks, ints);
  int* plain_in = to_plain(got.own, in, ranks, ints);
  (gathers ? OWN(Allgather) : OWN(Alltoall))(in_place ? MPI_IN_PLACE : plain_out, ints, MPI_INT, plain_in, ints,
                                             MPI_INT, comm);
  free(plain_out);
  from_plain(plain_in, got.own, in, ranks, ints);
  compare_and_free(got, gathers ? "MPI_Allgather" : "MPI_Alltoall", ints);
  compare_and_free(sent, "what was sent", ints);
  free_layout(out);
  free_layout(in);
}

static void compare_reduction(struct dice* dice, MPI_Comm comm, int ranks, int is_rooted) {
  const MPI_Datatype types[] = {MPI_INT,   MPI_UNSIGNED, MPI_INT64_T, MPI_UNSIGNED_LONG,
                                MPI_SHORT, MPI_UINT8_T,  MPI_2INT};
  const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
  MPI_Datatype type = types[roll(&dice->shared, 7)];
  MPI_Op op = type != MPI_2INT ? ops[roll(&dice->shared, 10)] : roll(&dice->shared, 2) ? MPI_MAXLOC : MPI_MINLOC;
  int element = 0;
  int me = 0;
  MPI_Type_size(type, &element);
  MPI_Comm_rank(comm, &me);
  if (element < 4 && (op == MPI_SUM || op == MPI_PROD)) op = MPI_BXOR; /* those are not tuned */
  const int count = some_count(dice, is_rooted, element);
  const int root = roll(&dice->shared, ranks);
  /* MPICH 4.0 itself crashes in place at any root but 0. */
  const int in_place = roll(&dice->shared, 3) == 0 && (!is_rooted || (me == root && root == 0));
  const struct pair sent = make_pair(dice, (size_t)count * element);
  const struct pair got = make_pair(dice, (size_t)count * element);
  const void* own = in_place ? MPI_IN_PLACE : sent.tuned;
  is_rooted ? MPI_Reduce(own, got.tuned, count, type, op, root, comm)
            : MPI_Allreduce(own, got.tuned, count, type, op, comm);
  /* MPICH 4.0's own MPI_Reduce gives wrong results for some roots and placements. */
  OWN(Allreduce)
  (MPI_IN_PLACE, in_place ? got.own : memcpy(got.own, sent.own, (size_t)count * element), count, type, op, comm);
  if (is_rooted && me != root) memcpy(got.tuned, got.own, got.bytes); /* Intel MPI writes to it on every rank */
  char name[MPI_MAX_OBJECT_NAME];
  MPI_Type_get_name(type, name, &element);
  compare_and_free(got, name, count);
  compare_and_free(sent, "what was reduced", count);
}

/* The simulated hosts share one clock. */
static void check_barrier(struct dice* dice, MPI_Comm comm) {
  struct timespec now;
  usleep(roll(&dice->own, 2000));
  clock_gettime(CLOCK_MONOTONIC, &now);
  int64_t latest_entry = now.tv_sec * 1000000000 + now.tv_nsec;
  MPI_Barrier(comm);
  clock_gettime(CLOCK_MONOTONIC, &now);
  OWN(Allreduce)(MPI_IN_PLACE, &latest_entry, 1, MPI_INT64_T, MPI_MAX, comm);
  require(now.tv_sec * 1000000000 + now.tv_nsec >= latest_entry, "MPI_Barrier", 0);
}

static void compare_on(MPI_Comm comm, int seed, int calls) {
  struct dice dice = {seed, seed * 977U + rank};
  int ranks = 0;
  MPI_Comm_size(comm, &ranks);
  for (int call = 0; call < calls; call++) {
    const int kind = roll(&dice.shared, 13) / 2;
    if (kind < 3) compare_reduction(&dice, comm, ranks, kind == 2);
    if (kind == 3) compare_bcast(&dice, comm, ranks);
    if (kind == 4 || kind == 5) compare_blocks(&dice, comm, ranks, kind == 4);
    if (kind == 6) check_barrier(&dice, comm);
  }
}

/* On the world, and on random parts of it in random orders. */
static void compare(void) {
  const int seed = number_in("SEED", 1);
  uint64_t own = seed * 31U + rank;
  compare_on(WORLD, seed, 150);
  for (int round = 1; round <= 3; round++) {
    MPI_Comm part = MPI_COMM_NULL;
    MPI_Comm_split(WORLD, roll(&own, 4) == 0, roll(&own, 100), &part);
    compare_on(part, seed + round, 50);
    MPI_Comm_free(&part);
  }
}

static void* compare_in_thread(void* comm) {
  compare_on(*(MPI_Comm*)comm, 5, 25);
  return NULL;
}

static void threads(void) {
  MPI_Comm comms[2];
  pthread_t workers[2];
  for (int index = 0; index < 2; index++) MPI_Comm_dup(WORLD, &comms[index]);
  for (int index = 0; index < 2; index++) pthread_create(&workers[index], NULL, compare_in_thread, &comms[index]);
  for (int index = 0; index < 2; index++) pthread_join(workers[index], NULL);
  for (int index = 0; index < 2; index++) MPI_Comm_free(&comms[index]);
}

static int errors_handled;
static int attributes_copied;

static void count_error(MPI_Comm* comm, int* code, ...) { errors_handled += *comm != MPI_COMM_NULL && *code != 0; }

static int count_copy(MPI_Comm comm, int key, void* state, void* in, void* out, int* copies) {
  (void)comm, (void)key, (void)state, (void)in, (void)out;
  attributes_copied++;
  *copies = 0;
  return MPI_SUCCESS;
}

/* Each wrong call reaches the handler once, also if only one rank makes it, and tuning goes on. */
static void errors(void) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  int key = 0;
  int out[64] = {0};
  int in[64];
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Comm_create_keyval(count_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
  MPI_Comm_set_attr(comm, key, NULL);
  MPI_Type_contiguous(2, MPI_INT, &uncommitted);
  compare_on(comm, 3, 10);
  if (rank == 1) MPI_Allgather(out, -1, MPI_INT, in, 1, MPI_INT, comm);
  if (rank == 1) MPI_Allreduce(out, in, 1, MPI_INT, MPI_MAXLOC, comm);
  MPI_Allgather(out, 1, uncommitted, in, 1, uncommitted, comm);
  require(errors_handled == (rank == 1 ? 3 : 1), "calls of the error handler", errors_handled);
  compare_on(comm, 4, 10);
  require(attributes_copied == 0, "copies of an attribute", attributes_copied);
  MPI_Type_free(&uncommitted);
  MPI_Comm_free(&comm);
}

/* Rank 1 holds all the communicators that MPICH allows. */
static void no_communicators(void) {
  static MPI_Comm held[20000];
  int count = 0;
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  while (rank == 1 && count < 20000 && MPI_Comm_dup(MPI_COMM_SELF, &held[count]) == MPI_SUCCESS) count++;
  compare_on(WORLD, 6, 20);
  while (count > 0) MPI_Comm_free(&held[--count]);
}

/* Rank 0 has no address space for the 32 MiB that its part in this MPI_Reduce by host needs. */
static void no_memory(void) {
  enum { kCount = (1 << 20) + 1 };
  static int64_t out[kCount];
  static int64_t in[kCount];
  struct rlimit limit;
  char pages[32] = "";
  for (int at = 0; at < kCount; at++) out[at] = at;
  getrlimit(RLIMIT_AS, &limit);
  FILE* statm = fopen("/proc/self/statm", "r");
  require(statm && fgets(pages, sizeof pages, statm) && fclose(statm) == 0, "reading statm", 0);
  const struct rlimit tight = {strtoul(pages, NULL, 10) * getpagesize() + (30U << 20), limit.rlim_max};
  if (rank == 0) setrlimit(RLIMIT_AS, &tight);
  for (int call = 0; call < 2; call++) MPI_Reduce(out, in, kCount, MPI_INT64_T, MPI_SUM, 1, WORLD);
  setrlimit(RLIMIT_AS, &limit);
  for (int at = 0; rank == 1 && at < kCount; at++) require(in[at] == (int64_t)at * size, "MPI_Reduce", at);
}

static void allgathers(void) {
  static int64_t out[kLarge];
  static int64_t in[8 * kLarge];
  for (int call = 0; call < number_in("CALLS", 40); call++) {
    for (int at = 0; at < kLarge; at++) out[at] = rank + call + at;
    MPI_Allgather(out, kLarge, MPI_INT64_T, in, kLarge, MPI_INT64_T, WORLD);
    for (int at = 0; at < size * kLarge; at++) require(in[at] == at / kLarge + call + at % kLarge, "MPI_Allgather", at);
  }
}

/* Every rank prints a hash of the bits of all its results. */
static void float_sums(void) {
  static double terms[kLarge];
  static union {
    double value;
    uint64_t bits;
  } sums[kLarge];
  uint64_t hash = 0;
  for (int at = 0; at < kLarge; at++) terms[at] = (rank % 2 ? 1e6 : 1.0) / (3 + rank * 7 + at);
  for (int call = 0; call < number_in("CALLS", 40); call++) {
    MPI_Allreduce(terms, sums, kLarge, MPI_DOUBLE, MPI_SUM, WORLD);
    for (int at = 0; at < kLarge; at++) hash = hash * 1099511628211U + sums[at].bits;
  }
  printf("bits=%llu\n", (unsigned long long)hash);
}

/* Bare MPICH over TCP may hang in MPI_Finalize while a slow link still holds its messages. */
static void settle(void) {
  OWN(Barrier)(WORLD);
  usleep(250000);
}

int main(int argc, char** argv) {
  return run_steps(argc, argv,
                   (struct step[]){{"compare", compare},
                                   {"threads", threads},
                                   {"errors", errors},
                                   {"no-communicators", no_communicators},
                                   {"no-memory", no_memory},
                                   {"allgathers", allgathers},
                                   {"float-sums", float_sums},
                                   {"settle", settle},
                                   {NULL, NULL}});
}
