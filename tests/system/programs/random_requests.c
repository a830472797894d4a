/* Requests, and all the ways to complete them: see random_program.h. */
#include <pthread.h>
#include <sched.h>

#include "random_program.h"

/* The requests of one completion. Calls that return some of them put the statuses first in `latest`. */
struct batch {
  int count;
  MPI_Request* requests;
  MPI_Status* statuses;
  MPI_Status latest[MAX_PENDING];
};

static MPI_Status* status_at(struct batch* batch, int index) {
  return batch->statuses ? &batch->statuses[index] : MPI_STATUS_IGNORE;
}

/* For a polling loop, since the ranks may outnumber the cores. */
static bool not_yet(int done) {
  if (!done) sched_yield();
  return !done;
}

static void wait_for_each(struct batch* batch) {
  for (int i = batch->count - 1; i >= 0; i--) MPI_Wait(&batch->requests[i], status_at(batch, i));
}

static void test_each(struct batch* batch) {
  for (int i = 0, done = 0; i < batch->count; i++) {
    do MPI_Test(&batch->requests[i], &done, status_at(batch, i));
    while (not_yet(done));
  }
}

static void look_then_wait(struct batch* batch) {
  for (int i = 0, done = 0; i < batch->count; i++) {
    do MPI_Request_get_status(batch->requests[i], &done, &batch->latest[0]);
    while (not_yet(done));
    MPI_Wait(&batch->requests[i], status_at(batch, i));
  }
}

static void wait_all(struct batch* batch) {
  MPI_Waitall(batch->count, batch->requests, batch->statuses ? batch->statuses : MPI_STATUSES_IGNORE);
}

static void test_all(struct batch* batch) {
  int done = 0;
  do MPI_Testall(batch->count, batch->requests, &done, batch->statuses ? batch->statuses : MPI_STATUSES_IGNORE);
  while (not_yet(done));
}

static void complete_any(struct batch* batch, bool polls) {
  MPI_Status* status = batch->statuses ? batch->latest : MPI_STATUS_IGNORE;
  for (int index = 0, done = 1;;) {
    polls ? MPI_Testany(batch->count, batch->requests, &index, &done, status)
          : MPI_Waitany(batch->count, batch->requests, &index, status);
    if (not_yet(done)) continue;
    if (index == MPI_UNDEFINED) return;
    if (batch->statuses) batch->statuses[index] = *status;
  }
}

static void complete_some(struct batch* batch, bool polls) {
  MPI_Status* statuses = batch->statuses ? batch->latest : MPI_STATUSES_IGNORE;
  int indices[MAX_PENDING];
  for (int done = 0; done != MPI_UNDEFINED;) {
    (polls ? MPI_Testsome : MPI_Waitsome)(batch->count, batch->requests, &done, indices, statuses);
    if (not_yet(done) || !batch->statuses) continue;
    for (int i = 0; i < done; i++) batch->statuses[indices[i]] = statuses[i];
  }
}

static void wait_any(struct batch* batch) { complete_any(batch, false); }
static void test_any(struct batch* batch) { complete_any(batch, true); }
static void wait_some(struct batch* batch) { complete_some(batch, false); }
static void test_some(struct batch* batch) { complete_some(batch, true); }

/* MPICH's MPI_Testall fails on a persistent collective. */
static void complete_batch(struct dice* dice, struct batch* batch, bool has_persistent_collective) {
  static void (*const ways[])(struct batch*) = {wait_for_each, test_each, look_then_wait, wait_all, wait_any,
                                                test_any,      wait_some, test_some,      test_all};
  ways[roll(dice, (int)(sizeof ways / sizeof *ways) - has_persistent_collective)](batch);
}

void complete_requests(struct dice* dice, int count, MPI_Request* requests, MPI_Status* statuses) {
  complete_batch(dice, &(struct batch){.count = count, .requests = requests, .statuses = statuses}, false);
}

MPI_Request* new_request(struct actor* actor) {
  struct pending* pending = &actor->pending;
  require(pending->count < MAX_PENDING, "there is room for a request");
  const int index = pending->count++;
  pending->is_persistent[index] = false;
  pending->envelopes[index] = NULL;
  pending->requests[index] = MPI_REQUEST_NULL;
  return &pending->requests[index];
}

MPI_Request* new_receive_request(struct actor* actor) {
  MPI_Request* request = new_request(actor);
  actor->pending.envelopes[actor->pending.count - 1] = buffer(actor, 2 * sizeof(int));
  return request;
}

void start_latest(struct actor* actor) {
  const int latest = actor->pending.count - 1;
  actor->pending.is_persistent[latest] = true;
  MPI_Start(&actor->pending.requests[latest]);
}

static void* complete_in_this_thread(void* argument) {
  struct actor* actor = argument;
  struct pending* pending = &actor->pending;
  MPI_Status statuses[MAX_PENDING];
  const bool wants_statuses = !one_in(&actor->own, 3);
  struct batch batch = {.count = pending->count, .requests = pending->requests};
  if (wants_statuses) batch.statuses = statuses;
  complete_batch(&actor->own, &batch, pending->has_persistent_collective);
  for (int i = 0; i < pending->count; i++) {
    if (pending->is_persistent[i]) MPI_Request_free(&pending->requests[i]);
    require(pending->requests[i] == MPI_REQUEST_NULL, "a completed request is null");
    if (!wants_statuses || !pending->envelopes[i]) continue;
    pending->envelopes[i][0] = statuses[i].MPI_SOURCE;
    pending->envelopes[i][1] = statuses[i].MPI_TAG;
  }
  pending->count = 0;
  pending->has_collective = pending->has_persistent_collective = false;
  return NULL;
}

void complete_pending(struct actor* actor) {
  if (!actor->may_start_threads || !one_in(&actor->own, 4)) {
    complete_in_this_thread(actor);
    return;
  }
  pthread_t thread;
  require(pthread_create(&thread, NULL, complete_in_this_thread, actor) == 0, "a thread starts");
  pthread_join(thread, NULL);
}

static int query_generalized(void* frees, MPI_Status* status) {
  (void)frees;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int free_generalized(void* frees) {
  ++*(int*)frees;
  return MPI_SUCCESS;
}

static int cancel_generalized(void* frees, int is_complete) {
  (void)frees, (void)is_complete;
  return MPI_SUCCESS;
}

void add_generalized_request(struct actor* actor) {
  MPI_Request* request = new_request(actor);
  MPI_Grequest_start(query_generalized, free_generalized, cancel_generalized, buffer(actor, sizeof(int)), request);
  MPI_Grequest_complete(*request);
}
