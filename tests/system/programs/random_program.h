/* Random, correct MPI programs. A seed gives each thread a series of steps. A step derives a communicator, does a few
 * things on it, completes what is still pending, and adds all its buffers to a digest.
 *
 * No step can deadlock, even without buffering: all ranks go through one list of operations in the same order, and a
 * rank waits only for operations up to its place in that list. No result depends on timing. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_RANKS = 8, MAX_PENDING = 128, MAX_BUFFERS = 2048, TAGS_PER_THREAD = 1000 };

#ifdef OPEN_MPI
enum { IS_OPEN_MPI = 1 };
#else
enum { IS_OPEN_MPI = 0 };
#endif

#define MPICH_4_0 "MPICH Version:\t4.0"

/* A series of random numbers. */
struct dice {
  uint64_t state;
};

struct pending {
  int count;
  bool has_collective;
  bool has_persistent_collective;
  MPI_Request requests[MAX_PENDING];
  bool is_persistent[MAX_PENDING];
  int* envelopes[MAX_PENDING]; /* for a receive, where its source and tag go */
};

/* One thread's state during a step. */
struct actor {
  struct dice common; /* the same on all ranks of a communicator, so how often it is rolled never depends on the rank */
  struct dice own;    /* for what a rank may choose alone */
  bool may_start_threads;
  int first_tag;
  int tags_used;
  struct pending pending;
  int buffer_count;
  struct {
    void* start;
    size_t digested_bytes;
  } buffers[MAX_BUFFERS];
};

/* A communicator. The groups of an intercommunicator are sides 0 and 1; any other has one group, which is both. */
struct team {
  MPI_Comm comm;
  int rank;
  int side;
  int sizes[2];
  bool is_inter;
  bool is_shared; /* other threads use it at the same time, with their own tags */
};

/* `count` times `type`, which is committed. */
struct layout {
  MPI_Datatype type;
  int count;
};

enum element { INTS, DOUBLES, BYTES, RECORDS, ELEMENTS };

/* random_state.c */
uint64_t mix(uint64_t a, uint64_t b);
int roll(struct dice* dice, int sides);
bool one_in(struct dice* dice, int chances);
/* Zeroed memory that lasts until all ranks have ended the step. It is no part of the digest. */
void* scratch(struct actor* actor, size_t bytes);
/* Likewise, but filled at random, and digested at the end of the step. */
void* buffer(struct actor* actor, size_t bytes);
void record(struct actor* actor, int value);
uint64_t digest_and_free_buffers(struct actor* actor, uint64_t digest);
int new_tag(struct actor* actor);
int peer_count(const struct team* team);
void require(bool holds, const char* what);
/* Whether MPI_Get_library_version has this text. The header does not tell: Intel MPI is compiled with MPICH's. */
bool mpi_is(const char* text);

/* random_requests.c */
MPI_Request* new_request(struct actor* actor);
MPI_Request* new_receive_request(struct actor* actor);
/* Starts the latest request, which is persistent. It is freed once it has completed. */
void start_latest(struct actor* actor);
/* With any of the wait and test calls. `statuses` is optional. */
void complete_requests(struct dice* dice, int count, MPI_Request* requests, MPI_Status* statuses);
void complete_pending(struct actor* actor);
void add_generalized_request(struct actor* actor);

/* random_types.c */
/* Any layout whose type signature is that of `elements` elements. */
struct layout random_layout(struct dice* dice, enum element element, int elements);
/* The bytes that `times` such layouts reach over. */
size_t span(struct layout layout, int times);
void free_type(MPI_Datatype* type);

/* random_communicators.c */
struct team team_of(MPI_Comm comm);
/* The result may be MPI_COMM_NULL. */
MPI_Comm derive_communicator(struct actor* actor, const struct team* parent);
/* The parent has two ranks or more. */
struct team derive_intercommunicator(struct actor* actor, const struct team* parent);
bool may_duplicate_intercommunicators(const struct actor* actor);

/* What a step does on its communicator. */
void exchange_messages(struct actor* actor, const struct team* team);
void repeat_persistent_messages(struct actor* actor, const struct team* team);
void receive_from_anyone(struct actor* actor, const struct team* team);
void shift_messages(struct actor* actor, const struct team* team);
void run_collectives(struct actor* actor, const struct team* team);
void run_neighbour_collectives(struct actor* actor, const struct team* team);
void use_window(struct actor* actor, const struct team* team);
void use_error_handlers(struct actor* actor, const struct team* team);
void use_attributes(struct actor* actor, const struct team* team);

/* random_callbacks.c */
void use_window_callbacks(struct actor* actor, MPI_Win window);
