/* Error handlers and attributes: see random_program.h. The digest has how often the MPI called back, and with what. */
#include "random_program.h"

static _Thread_local int handler_calls;
static _Thread_local int handled_code;

static void on_comm_error(MPI_Comm* comm, int* code, ...) {
  int size = 0;
  MPI_Comm_size(*comm, &size);
  handler_calls += size;
  handled_code = *code;
}

static void on_window_error(MPI_Win* window, int* code, ...) {
  (void)window;
  handler_calls++;
  handled_code = *code;
}

static void record_handler_calls(struct actor* actor) {
  record(actor, handler_calls);
  record(actor, handled_code);
  handler_calls = handled_code = 0;
}

static void record_handler(struct actor* actor, MPI_Errhandler handler) {
  record(actor, handler == MPI_ERRORS_ARE_FATAL ? 0 : handler == MPI_ERRORS_RETURN ? 1 : 2);
}

static void record_handler_of(struct actor* actor, MPI_Comm comm) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(comm, &handler);
  record_handler(actor, handler);
  MPI_Errhandler_free(&handler);
}

/* As a library does: it saves the handler, sets its own for a while, and puts the first one back. */
void use_error_handlers(struct actor* actor, const struct team* team) {
  MPI_Errhandler saved = MPI_ERRHANDLER_NULL, own = MPI_ERRORS_RETURN;
  record_handler_of(actor, MPI_COMM_WORLD);
  record_handler_of(actor, MPI_COMM_SELF);
  MPI_Comm_get_errhandler(team->comm, &saved);
  record_handler(actor, saved);
  const bool is_function = one_in(&actor->own, 2);
  if (is_function) MPI_Comm_create_errhandler(on_comm_error, &own);
  MPI_Comm_set_errhandler(team->comm, own);
  if (is_function) MPI_Errhandler_free(&own);

  struct team heir = *team;
  MPI_Comm_dup(team->comm, &heir.comm);
  record_handler_of(actor, heir.comm);
  one_in(&actor->common, 2) ? exchange_messages(actor, &heir) : run_collectives(actor, &heir);
  MPI_Comm_call_errhandler(one_in(&actor->own, 2) ? heir.comm : team->comm, MPI_ERR_OTHER);
  record_handler_calls(actor);
  complete_pending(actor);
  MPI_Comm_free(&heir.comm);

  MPI_Comm_set_errhandler(team->comm, saved);
  MPI_Errhandler_free(&saved);
  record_handler_of(actor, team->comm);
}

static int count_window_deletion(MPI_Win window, int key, void* deletions, void* state) {
  (void)window, (void)key, (void)state;
  ++*(int*)deletions;
  return MPI_SUCCESS;
}

void use_window_callbacks(struct actor* actor, MPI_Win window) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win_get_errhandler(window, &handler);
  record_handler(actor, handler);
  MPI_Errhandler_free(&handler);
  MPI_Win_create_errhandler(on_window_error, &handler);
  MPI_Win_set_errhandler(window, handler);
  MPI_Errhandler_free(&handler);
  MPI_Win_call_errhandler(window, MPI_ERR_OTHER);
  record_handler_calls(actor);
  /* Errors of the accesses that follow must not pass unseen. */
  MPI_Win_set_errhandler(window, MPI_ERRORS_ARE_FATAL);

  int key = MPI_KEYVAL_INVALID;
  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_window_deletion, &key, NULL);
  MPI_Win_set_attr(window, key, buffer(actor, sizeof(int)));
  MPI_Win_free_keyval(&key);
}

struct attribute {
  int copies;
  int deletions;
};

static int count_copy(MPI_Comm comm, int key, void* state, void* value, void* copy, int* is_copied) {
  (void)comm, (void)key, (void)state;
  ((struct attribute*)value)->copies++;
  *(void**)copy = value;
  *is_copied = 1;
  return MPI_SUCCESS;
}

static int count_deletion(MPI_Comm comm, int key, void* value, void* state) {
  (void)comm, (void)key, (void)state;
  ((struct attribute*)value)->deletions++;
  return MPI_SUCCESS;
}

static int count_type_deletion(MPI_Datatype type, int key, void* deletions, void* state) {
  (void)type, (void)key, (void)state;
  ++*(int*)deletions;
  return MPI_SUCCESS;
}

/* As PETSc does: collective calls on an inner communicator, from inside the MPI_Comm_free of the outer one. */
static int free_inner_communicator(MPI_Comm outer, int key, void* inner, void* state) {
  (void)outer, (void)key, (void)state;
  MPI_Barrier(*(MPI_Comm*)inner);
  return MPI_Comm_free(inner);
}

static void use_type_attribute(struct actor* actor) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Datatype type = MPI_DATATYPE_NULL, copy = MPI_DATATYPE_NULL;
  MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_type_deletion, &key, NULL);
  MPI_Type_contiguous(2, MPI_INT, &type);
  MPI_Type_set_attr(type, key, buffer(actor, sizeof(int)));
  MPI_Type_dup(type, &copy);
  MPI_Type_free(&type);
  MPI_Type_free(&copy);
  MPI_Type_free_keyval(&key);
}

void use_attributes(struct actor* actor, const struct team* team) {
  int counted_key = MPI_KEYVAL_INVALID, inner_key = MPI_KEYVAL_INVALID, found = 0;
  MPI_Comm_create_keyval(count_copy, count_deletion, &counted_key, NULL);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner_communicator, &inner_key, NULL);
  MPI_Comm_set_attr(team->comm, counted_key, buffer(actor, sizeof(struct attribute)));

  /* The outer one carries nothing, since MPICH puts off the callbacks until a communicator's last request has gone. */
  MPI_Comm outer = MPI_COMM_NULL;
  struct team inner = *team;
  MPI_Comm_dup(team->comm, &outer);
  MPI_Comm_dup(outer, &inner.comm);
  MPI_Comm_set_attr(outer, inner_key, &inner.comm);
  void* value = NULL;
  MPI_Comm_get_attr(inner.comm, counted_key, &value, &found);
  record(actor, found);
  MPI_Comm_delete_attr(inner.comm, counted_key);
  MPI_Comm_delete_attr(team->comm, counted_key);
  MPI_Comm_free_keyval(&counted_key);
  MPI_Comm_free_keyval(&inner_key);
  one_in(&actor->common, 2) ? exchange_messages(actor, &inner) : run_collectives(actor, &inner);
  complete_pending(actor);
  MPI_Comm_free(&outer);
  require(inner.comm == MPI_COMM_NULL, "MPI_Comm_free deletes the attributes");

  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &value, &found);
  record(actor, *(int*)value);
  use_type_attribute(actor);
}
