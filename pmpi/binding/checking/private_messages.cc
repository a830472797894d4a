#include "pmpi/binding/checking/private_messages.h"

#include <atomic>
#include <list>
#include <mutex>

#include "pmpi/binding/abi.h"

namespace mpitune {
namespace {

struct BackgroundOperation {
  std::string buffer;
  MPI_Request request = MPI_REQUEST_NULL;
};
using BackgroundOperations = std::list<BackgroundOperation>;

struct PrivateState {
  std::atomic<MPI_Comm> comm = MPI_COMM_NULL;
  std::atomic<int64_t> descriptions_under_way = 0;  // sent less received; it sums to 0 over the ranks when none is
  std::mutex lock;                                  // never held during a call to the MPI
  BackgroundOperations background;
};

PrivateState& private_state() {
  static auto* const only = new PrivateState;
  return *only;
}

// Each new operation has two older ones tested, so that those which have ended do not add up.
void keep_until_done(BackgroundOperations operations) {
  PrivateState& state = private_state();
  std::unique_lock held(state.lock);
  while (operations.size() < 3 && !state.background.empty())
    operations.splice(operations.end(), state.background, state.background.begin());
  held.unlock();
  operations.remove_if([](BackgroundOperation& operation) {
    int done = 0;
    return PMPI_Test(&operation.request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done != 0;
  });
  held.lock();
  state.background.splice(state.background.end(), operations);
}

}  // namespace

void open_private_communicator() {
  MPI_Comm comm = MPI_COMM_NULL;
  PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
  PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  private_state().comm = comm;
}

void close_private_communicator() {
  PrivateState& state = private_state();
  MPI_Comm comm = state.comm;
  if (comm == MPI_COMM_NULL) return;
  for (int64_t under_way = 1; under_way > 0;) {
    while (receive_description(MPI_ANY_SOURCE)) {
      // Its message was never received, or not compared.
    }
    under_way = state.descriptions_under_way;
    if (PMPI_Allreduce(MPI_IN_PLACE, &under_way, 1, MPI_INT64_T, MPI_SUM, comm) != MPI_SUCCESS) return;
  }
  for (auto& operation : state.background) PMPI_Wait(&operation.request, MPI_STATUS_IGNORE);
  state.background.clear();
  state.comm = MPI_COMM_NULL;
  PMPI_Comm_free(&comm);
}

MPI_Comm private_communicator() { return private_state().comm; }

void send_in_background(std::string bytes, int destination, int tag) {
  if (private_communicator() == MPI_COMM_NULL) return;
  BackgroundOperations operations;
  auto& [buffer, request] = operations.emplace_back(BackgroundOperation{std::move(bytes)});
  const int status = PMPI_Isend(buffer.data(), static_cast<int>(buffer.size()), MPI_BYTE, destination, tag,
                                private_communicator(), &request);
  if (status == MPI_SUCCESS && tag == kDescriptionTag) ++private_state().descriptions_under_way;
  keep_until_done(std::move(operations));
}

void discard_in_background(size_t size, int source, int tag) {
  BackgroundOperations operations;
  auto& [buffer, request] = operations.emplace_back(BackgroundOperation{std::string(size, 0)});
  PMPI_Irecv(buffer.data(), static_cast<int>(size), MPI_BYTE, source, tag, private_communicator(), &request);
  keep_until_done(std::move(operations));
}

std::optional<PrivateMessage> receive_description(int source) {
  if (private_communicator() == MPI_COMM_NULL) return std::nullopt;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  int found = 0;
  PMPI_Improbe(source, kDescriptionTag, private_communicator(), &found, &message, &status);
  if (found == 0) return std::nullopt;
  --private_state().descriptions_under_way;
  PrivateMessage received{status.MPI_SOURCE, std::string(bytes_in(status), 0)};
  PMPI_Mrecv(received.bytes.data(), static_cast<int>(received.bytes.size()), MPI_BYTE, &message, MPI_STATUS_IGNORE);
  return received;
}

}  // namespace mpitune
