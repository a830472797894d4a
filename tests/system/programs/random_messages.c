/* Point-to-point communication: see random_program.h. */
#include <sched.h>

#include "random_program.h"

enum { SMALL = 64, LARGE = 12000 };

struct message {
  int source;
  int destination;
  int tag;
  bool has_own_tag;
  enum element element;
  int elements;
};

typedef int (*blocking_send)(const void*, int, MPI_Datatype, int, int, MPI_Comm);
typedef int (*send_with_request)(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

static int random_length(struct dice* dice) {
  if (one_in(dice, 8)) return 0;
  return one_in(dice, 16) ? LARGE : 1 + roll(dice, SMALL);
}

/* MPICH 4.0 over UCX reports a truncation where a fragment of a large message ends inside an element. */
static enum element random_element(struct dice* dice, int elements) {
  return elements == LARGE && mpi_is(MPICH_4_0) ? BYTES : (enum element)roll(dice, ELEMENTS);
}

/* On a communicator of one rank, MPICH 4.0 crashes in a matched receive, and persistent requests match no others. */
static bool has_only_plain_calls(MPI_Comm comm) { return mpi_is(MPICH_4_0) && team_of(comm).sizes[0] == 1; }

static void record_status(struct actor* actor, const MPI_Status* status) {
  int bytes = 0;
  MPI_Get_count(status, MPI_BYTE, &bytes);
  record(actor, status->MPI_SOURCE);
  record(actor, status->MPI_TAG);
  record(actor, bytes);
}

/* Replaces the layout by MPI_PACKED, which matches every type. */
static void* packed(struct actor* actor, MPI_Comm comm, const void* data, struct layout* layout) {
  int room = 0, used = 0;
  MPI_Pack_size(layout->count, layout->type, comm, &room);
  void* bytes = scratch(actor, room);
  MPI_Pack(data, layout->count, layout->type, bytes, room, &used, comm);
  free_type(&layout->type);
  *layout = (struct layout){MPI_PACKED, used};
  return bytes;
}

/* Replaces the layout by one with an absolute address. */
static void* from_bottom(const void* data, struct layout* layout) {
  MPI_Aint address = 0;
  MPI_Get_address(data, &address);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(1, layout->count, &address, layout->type, &type);
  MPI_Type_commit(&type);
  free_type(&layout->type);
  *layout = (struct layout){type, 1};
  return MPI_BOTTOM;
}

static void send(struct actor* actor, MPI_Comm comm, struct message message, bool may_block) {
  static const blocking_send blocking[] = {MPI_Send, MPI_Ssend, MPI_Bsend};
  static const send_with_request immediate[] = {MPI_Isend, MPI_Issend, MPI_Ibsend};
  static const send_with_request persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init};
  struct dice* dice = &actor->own;
  struct layout layout = random_layout(dice, message.element, message.elements);
  void* data = buffer(actor, span(layout, 1));
  if (message.elements == 0) {
    if (one_in(dice, 2)) data = NULL;
  } else if (one_in(dice, 8)) {
    data = one_in(dice, 2) ? packed(actor, comm, data, &layout) : from_bottom(data, &layout);
  }
  const int mode = roll(dice, message.elements == LARGE ? 2 : 3);
  int way = roll(dice, may_block ? 6 : 4);
  /* Intel MPI's MPI_Waitsome never completes a persistent send to MPI_PROC_NULL. */
  if (way == 0 && (has_only_plain_calls(comm) || (message.destination == MPI_PROC_NULL && mpi_is("Intel")))) way = 2;
  if (way >= 4) {
    blocking[mode](data, layout.count, layout.type, message.destination, message.tag, comm);
  } else {
    MPI_Request* request = new_request(actor);
    (way == 0 ? persistent : immediate)[mode](data, layout.count, layout.type, message.destination, message.tag, comm,
                                              request);
    if (way == 0) start_latest(actor);
    /* MVAPICH 4.1 fails an assertion where a freed synchronous send is the last to hold its communicator. */
    if (way == 1 && !(mode == 1 && mpi_is("MVAPICH"))) MPI_Request_free(request);
  }
  free_type(&layout.type);
}

/* Returns once the message is there. With `matched` it takes the message out of the queue. */
static void probe(struct actor* actor, MPI_Comm comm, int source, int tag, MPI_Message* matched) {
  MPI_Status status;
  if (one_in(&actor->own, 2)) {
    matched ? MPI_Mprobe(source, tag, comm, matched, &status) : MPI_Probe(source, tag, comm, &status);
  } else {
    for (int found = 0; !found; sched_yield()) {
      matched ? MPI_Improbe(source, tag, comm, &found, matched, &status)
              : MPI_Iprobe(source, tag, comm, &found, &status);
    }
  }
  record_status(actor, &status);
}

/* A wildcard is used only where it can match no other message. */
static void receive(struct actor* actor, const struct team* team, struct message message) {
  struct dice* dice = &actor->own;
  const int source = message.has_own_tag && one_in(dice, 3) ? MPI_ANY_SOURCE : message.source;
  const int tag = source != MPI_ANY_SOURCE && !team->is_shared && one_in(dice, 3) ? MPI_ANY_TAG : message.tag;
  const int spare = one_in(dice, 4) ? roll(dice, 5) : 0;
  struct layout layout = random_layout(dice, message.element, message.elements + spare);
  void* data = buffer(actor, span(layout, 1));
  MPI_Message matched = MPI_MESSAGE_NULL;
  MPI_Status status;
  int way = roll(dice, 7);
  if ((way < 2 || way == 4) && has_only_plain_calls(team->comm)) way = 5;
  if (way < 2 || one_in(dice, 6)) probe(actor, team->comm, source, tag, way < 2 ? &matched : NULL);
  switch (way) {
    case 0:
      MPI_Mrecv(data, layout.count, layout.type, &matched, &status);
      record_status(actor, &status);
      break;
    case 1:
      MPI_Imrecv(data, layout.count, layout.type, &matched, new_receive_request(actor));
      break;
    case 2:
      MPI_Recv(data, layout.count, layout.type, source, tag, team->comm, &status);
      record_status(actor, &status);
      break;
    case 3:
      MPI_Recv(data, layout.count, layout.type, source, tag, team->comm, MPI_STATUS_IGNORE);
      break;
    case 4:
      MPI_Recv_init(data, layout.count, layout.type, source, tag, team->comm, new_receive_request(actor));
      start_latest(actor);
      break;
    default:
      MPI_Irecv(data, layout.count, layout.type, source, tag, team->comm, new_receive_request(actor));
  }
  free_type(&layout.type);
}

/* Nobody sends with this tag. */
static void cancel_receive(struct actor* actor, const struct team* team) {
  struct dice* dice = &actor->own;
  const int source = one_in(dice, 2) ? MPI_ANY_SOURCE : roll(dice, peer_count(team));
  const int tag = actor->first_tag + TAGS_PER_THREAD;
  const bool is_persistent = one_in(dice, 3);
  MPI_Request request = MPI_REQUEST_NULL;
  (is_persistent ? MPI_Recv_init : MPI_Irecv)(buffer(actor, sizeof(int)), 1, MPI_INT, source, tag, team->comm,
                                              &request);
  if (is_persistent) MPI_Start(&request);
  MPI_Cancel(&request);
  MPI_Status status;
  complete_requests(dice, 1, &request, &status);
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  record(actor, cancelled);
  if (is_persistent) MPI_Request_free(&request);
}

/* What concerns no other rank. */
static void interlude(struct actor* actor, const struct team* team) {
  switch (roll(&actor->own, 24)) {
    case 0:
      cancel_receive(actor, team);
      break;
    case 1:
      send(actor, team->comm, (struct message){.destination = MPI_PROC_NULL, .elements = 3}, true);
      break;
    case 2:
      MPI_Irecv(buffer(actor, sizeof(int)), 1, MPI_INT, MPI_PROC_NULL, 0, team->comm, new_request(actor));
      break;
    case 3:
      add_generalized_request(actor);
      break;
    case 4:
    case 5:
      complete_pending(actor);
      break;
    default:
      break;
  }
}

void exchange_messages(struct actor* actor, const struct team* team) {
  struct dice* dice = &actor->common;
  for (int left = 1 + roll(dice, 12); left > 0; left--) {
    const int from = team->is_inter ? roll(dice, 2) : 0, to = team->is_inter ? 1 - from : 0;
    struct message message;
    message.source = roll(dice, team->sizes[from]);
    message.destination = roll(dice, team->sizes[to]);
    message.has_own_tag = one_in(dice, 2);
    message.tag = message.has_own_tag ? new_tag(actor) : actor->first_tag;
    message.elements = random_length(dice);
    message.element = random_element(dice, message.elements);
    const bool receives = team->side == to && team->rank == message.destination;
    if (team->side == from && team->rank == message.source) send(actor, team->comm, message, !receives);
    if (receives) receive(actor, team, message);
    interlude(actor, team);
  }
}

/* Each rank sends to all its peers, several times. After a barrier the sends may be in ready mode. */
void repeat_persistent_messages(struct actor* actor, const struct team* team) {
  const int peers = peer_count(team), tag = new_tag(actor), elements = roll(&actor->common, SMALL);
  const enum element element = roll(&actor->common, ELEMENTS);
  const bool is_ready = one_in(&actor->common, 2) && !team->is_shared;
  MPI_Request requests[2 * MAX_RANKS];
  for (int i = 0; i < 2 * peers; i++) {
    struct layout layout = random_layout(&actor->own, element, elements);
    void* data = buffer(actor, span(layout, 1));
    if (i < peers) {
      MPI_Recv_init(data, layout.count, layout.type, i, tag, team->comm, &requests[i]);
    } else {
      (is_ready ? MPI_Rsend_init : MPI_Send_init)(data, layout.count, layout.type, i - peers, tag, team->comm,
                                                  &requests[i]);
    }
    free_type(&layout.type);
  }
  for (int rounds = roll(&actor->common, 4); rounds > 0; rounds--) {
    MPI_Startall(peers, requests);
    if (is_ready) MPI_Barrier(team->comm);
    MPI_Startall(peers, requests + peers);
    complete_requests(&actor->own, 2 * peers, requests, NULL);
  }
  complete_requests(&actor->own, 2 * peers, requests, NULL); /* they are inactive */
  for (int i = 0; i < 2 * peers; i++) MPI_Request_free(&requests[i]);
}

/* The order is open, so the results are kept by source. The barrier keeps later messages from the wildcards. */
void receive_from_anyone(struct actor* actor, const struct team* team) {
  const int sink = roll(&actor->common, team->sizes[0]), tag = new_tag(actor), senders = team->sizes[1];
  if (team->side == 1 || !team->is_inter) {
    MPI_Isend(buffer(actor, 2 * sizeof(int)), 1 + team->rank % 2, MPI_INT, sink, tag, team->comm, new_request(actor));
  }
  if (team->side == 0 && team->rank == sink) {
    int arrived[MAX_RANKS][2];
    int* by_source = buffer(actor, senders * sizeof(int));
    MPI_Request requests[MAX_RANKS];
    MPI_Status statuses[MAX_RANKS];
    const bool blocks = one_in(&actor->own, 2);
    for (int i = 0; i < senders; i++) {
      blocks ? MPI_Recv(arrived[i], 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, team->comm, &statuses[i])
             : MPI_Irecv(arrived[i], 2, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, team->comm, &requests[i]);
    }
    if (!blocks) complete_requests(&actor->own, senders, requests, statuses);
    for (int i = 0; i < senders; i++) by_source[statuses[i].MPI_SOURCE] = arrived[i][0];
  }
  MPI_Barrier(team->comm);
}

/* Round a ring, or along a line that has MPI_PROC_NULL at its ends. */
void shift_messages(struct actor* actor, const struct team* team) {
  const int size = team->sizes[0], tag = new_tag(actor), elements = random_length(&actor->common);
  const enum element element = random_element(&actor->common, elements);
  const bool is_ring = one_in(&actor->common, 2);
  const int next = is_ring || team->rank + 1 < size ? (team->rank + 1) % size : MPI_PROC_NULL;
  const int previous = is_ring || team->rank > 0 ? (team->rank + size - 1) % size : MPI_PROC_NULL;
  struct layout out = random_layout(&actor->own, element, elements), in = random_layout(&actor->own, element, elements);
  void* data = buffer(actor, span(out, 1));
  MPI_Status status;
  if (one_in(&actor->own, 2)) {
    MPI_Sendrecv_replace(data, out.count, out.type, next, tag, previous, tag, team->comm, &status);
  } else {
    MPI_Sendrecv(data, out.count, out.type, next, tag, buffer(actor, span(in, 1)), in.count, in.type, previous, tag,
                 team->comm, &status);
  }
  record_status(actor, &status);
  free_type(&out.type);
  free_type(&in.type);
}
