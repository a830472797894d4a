/* One-sided communication: see random_program.h. A window has a slot for each origin, so that no accesses conflict. */
#include <sched.h>
#include <string.h>

#include "random_program.h"

enum { SLOT_BYTES = 256, MAX_INTS = 8 };
enum flavour { CREATED, ALLOCATED, SHARED, DYNAMIC, FLAVOURS };

struct window {
  struct actor* actor;
  const struct team* team;
  MPI_Win handle;
  enum flavour flavour;
  uint64_t salt;
  char* memory;
  MPI_Aint bases[MAX_RANKS]; /* 0, unless it is dynamic */
};

static int bytes_of(const struct window* window, int rank) {
  return mix(window->salt, rank) % 4 == 0 ? 0 : window->team->sizes[0] * SLOT_BYTES;
}

static int unit_of(const struct window* window, int rank) {
  return window->flavour == DYNAMIC || mix(window->salt, MAX_RANKS + rank) % 2 ? 1 : (int)sizeof(int);
}

static void create(struct window* window) {
  MPI_Comm comm = window->team->comm;
  const int bytes = bytes_of(window, window->team->rank), unit = unit_of(window, window->team->rank);
  if (window->flavour == ALLOCATED || window->flavour == SHARED) {
    (window->flavour == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(bytes, unit, MPI_INFO_NULL, comm,
                                                                             &window->memory, &window->handle);
    return;
  }
  window->memory = bytes ? scratch(window->actor, bytes) : NULL;
  if (window->flavour == CREATED) {
    MPI_Win_create(window->memory, bytes, unit, MPI_INFO_NULL, comm, &window->handle);
    return;
  }
  MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window->handle);
  if (bytes) MPI_Win_attach(window->handle, window->memory, bytes);
  MPI_Aint base = 0;
  MPI_Get_address(window->memory, &base);
  MPI_Allgather(&base, 1, MPI_AINT, window->bases, 1, MPI_AINT, comm);
}

/* Between barriers, so that no other epoch is open. */
static void copy_own_memory(const struct window* window, bool fills) {
  const int rank = window->team->rank, bytes = bytes_of(window, rank);
  void* copy = buffer(window->actor, bytes);
  MPI_Barrier(window->team->comm);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window->handle);
  if (bytes) memcpy(fills ? window->memory : copy, fills ? copy : window->memory, bytes);
  MPI_Win_unlock(rank, window->handle);
  MPI_Barrier(window->team->comm);
}

/* It ends where this rank's slot ends, which for the last rank is the end of the window. */
static MPI_Aint displacement(const struct window* window, int target, size_t bytes) {
  if (target == MPI_PROC_NULL) return 0;
  return window->bases[target] + ((window->team->rank + 1) * SLOT_BYTES - (MPI_Aint)bytes) / unit_of(window, target);
}

static void access_one_int(const struct window* window, int target) {
  int* values = buffer(window->actor, 3 * sizeof(int));
  const MPI_Aint at = displacement(window, target, sizeof(int));
  if (one_in(&window->actor->own, 2)) {
    MPI_Fetch_and_op(&values[0], &values[1], MPI_INT, target, at, MPI_SUM, window->handle);
  } else {
    MPI_Compare_and_swap(&values[0], &values[2], &values[1], MPI_INT, target, at, window->handle);
  }
}

/* Only passive-target epochs allow requests. */
static void access_slot(const struct window* window, int target, bool with_request) {
  struct dice* dice = &window->actor->own;
  const int ints = roll(dice, MAX_INTS + 1);
  struct layout here = random_layout(dice, INTS, ints), there = random_layout(dice, INTS, ints);
  /* With derived types, the results of Open MPI 4 differ from one bare run to the next. */
  const bool is_plain = mpi_is("Open MPI v4");
  if (is_plain) {
    free_type(&here.type);
    here = (struct layout){MPI_INT, ints};
  }
  if (is_plain || span(there, 1) > SLOT_BYTES) {
    free_type(&there.type);
    there = (struct layout){MPI_INT, ints};
  }
  void *data = buffer(window->actor, span(here, 1)), *result = buffer(window->actor, ints * sizeof(int));
  const MPI_Aint at = displacement(window, target, span(there, 1));
  MPI_Op op = (MPI_Op[]){MPI_BXOR, MPI_MAX, MPI_REPLACE}[roll(dice, 3)];
  MPI_Win win = window->handle;
  MPI_Request request = MPI_REQUEST_NULL;
#define ACCESS(name, name_with_request, ...) \
  (with_request ? MPI_##name_with_request(__VA_ARGS__, win, &request) : MPI_##name(__VA_ARGS__, win))
  switch (roll(dice, 5)) {
    case 0:
      ACCESS(Put, Rput, data, here.count, here.type, target, at, there.count, there.type);
      break;
    case 1:
      ACCESS(Get, Rget, data, here.count, here.type, target, at, there.count, there.type);
      break;
    case 2:
      ACCESS(Accumulate, Raccumulate, data, here.count, here.type, target, at, there.count, there.type, op);
      break;
    case 3:
      ACCESS(Get_accumulate, Rget_accumulate, data, here.count, here.type, result, ints, MPI_INT, target, at,
             there.count, there.type, op);
      break;
    default: /* MPI_NO_OP ignores the origin's arguments */
      ACCESS(Get_accumulate, Rget_accumulate, NULL, 0, MPI_INT, result, ints, MPI_INT, target, at, there.count,
             there.type, MPI_NO_OP);
  }
#undef ACCESS
  free_type(&here.type);
  free_type(&there.type);
  if (with_request) complete_requests(dice, 1, &request, NULL);
}

static void access_target(const struct window* window, int target, bool is_passive) {
  struct dice* dice = &window->actor->own;
  if (bytes_of(window, target) == 0) target = MPI_PROC_NULL;
  if (one_in(dice, 4)) {
    access_one_int(window, target);
  } else {
    access_slot(window, target, is_passive && one_in(dice, 3));
  }
}

static void fence_epochs(const struct window* window) {
  struct dice* dice = &window->actor->common;
  MPI_Win_fence(one_in(dice, 2) ? MPI_MODE_NOPRECEDE : 0, window->handle);
  for (int left = 1 + roll(dice, 2); left > 0; left--) {
    for (int target = 0; target < window->team->sizes[0]; target++) access_target(window, target, false);
    MPI_Win_fence(left == 1 ? MPI_MODE_NOSUCCEED : 0, window->handle);
  }
}

static void post_start_epoch(const struct window* window) {
  const int size = window->team->sizes[0], distance = roll(&window->actor->common, size);
  const int target = (window->team->rank + distance) % size, origin = (window->team->rank + size - distance) % size;
  MPI_Group all = MPI_GROUP_NULL, targets = MPI_GROUP_NULL, origins = MPI_GROUP_NULL;
  MPI_Win_get_group(window->handle, &all);
  MPI_Group_incl(all, 1, &target, &targets);
  MPI_Group_incl(all, 1, &origin, &origins);
  MPI_Win_post(origins, 0, window->handle);
  MPI_Win_start(targets, 0, window->handle);
  MPI_Group_free(&all);
  MPI_Group_free(&targets);
  MPI_Group_free(&origins);
  access_target(window, target, false);
  MPI_Win_complete(window->handle);
  if (one_in(&window->actor->own, 2)) {
    MPI_Win_wait(window->handle);
  } else {
    for (int done = 0; !done; sched_yield()) MPI_Win_test(window->handle, &done);
  }
}

static void lock_epochs(const struct window* window) {
  struct dice* dice = &window->actor->own;
  for (int left = roll(dice, 4); left > 0; left--) {
    const int target = roll(dice, window->team->sizes[0]);
    MPI_Win_lock(one_in(dice, 2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, window->handle);
    access_target(window, target, true);
    if (one_in(dice, 2)) MPI_Win_flush_local(target, window->handle);
    MPI_Win_unlock(target, window->handle);
  }
}

static void lock_all_epoch(const struct window* window) {
  struct dice* dice = &window->actor->own;
  MPI_Win_lock_all(one_in(dice, 2) ? MPI_MODE_NOCHECK : 0, window->handle);
  for (int left = roll(dice, 5); left > 0; left--) {
    const int target = roll(dice, window->team->sizes[0]);
    access_target(window, target, true);
    one_in(dice, 2) ? MPI_Win_flush(target, window->handle) : MPI_Win_flush_all(window->handle);
  }
  MPI_Win_sync(window->handle);
  MPI_Win_unlock_all(window->handle);
}

static void record_shared_sizes(const struct window* window) {
  for (int rank = 0; rank < window->team->sizes[0]; rank++) {
    MPI_Aint bytes = 0;
    int unit = 0;
    void* base = NULL;
    MPI_Win_shared_query(window->handle, rank, &bytes, &unit, &base);
    record(window->actor, (int)bytes);
  }
}

/* The ranks are on one host, so they can share memory. */
void use_window(struct actor* actor, const struct team* team) {
  static void (*const epochs[])(const struct window*) = {fence_epochs, post_start_epoch, lock_epochs, lock_all_epoch};
  /* Open MPI hangs or crashes if two threads make windows at once, so only the first does. */
  if (IS_OPEN_MPI && actor->first_tag != 0) return;
  struct window window = {.actor = actor, .team = team, .handle = MPI_WIN_NULL};
  window.flavour = roll(&actor->common, FLAVOURS);
  window.salt = roll(&actor->common, 1 << 30);
  /* Open MPI has no component for the program's own memory on a single rank. */
  if (IS_OPEN_MPI && team->sizes[0] == 1) window.flavour = ALLOCATED;
  create(&window);
  if (window.flavour == SHARED) record_shared_sizes(&window);
  if (one_in(&actor->own, 3)) use_window_callbacks(actor, window.handle);
  copy_own_memory(&window, true);
  for (int left = 1 + roll(&actor->common, 3); left > 0; left--) {
    epochs[roll(&actor->common, sizeof epochs / sizeof *epochs)](&window);
    copy_own_memory(&window, false);
  }
  if (window.flavour == DYNAMIC && window.memory) MPI_Win_detach(window.handle, window.memory);
  MPI_Win_free(&window.handle);
}
