#include "tests/binding/fake_mpich.h"

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <deque>

using mpitune::fake_mpich;
using mpitune::LoggedCall;

mpitune::FakeMpich& mpitune::fake_mpich() {
  static auto* const only = new FakeMpich;  // mpitune calls the MPI in an exit handler
  return *only;
}

namespace {

constexpr MPI_Group kWorldGroup = static_cast<MPI_Group>(0x88000000);
constexpr MPI_Group kSelfGroup = kWorldGroup + 1;
constexpr MPI_Win kOnlyWindow = static_cast<MPI_Win>(0xA0000000);

struct SentMessage {
  int tag;
  std::string bytes;
};

bool is_initialized = false;
bool is_finalized = false;
MPI_Comm_delete_attr_function* on_finalize = nullptr;  // of the one attribute of MPI_COMM_SELF
std::deque<SentMessage> mailbox;

int number_in(const char* variable, int otherwise) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? std::atoi(value) : otherwise;
}

int rank_in(MPI_Comm comm) { return comm == MPI_COMM_WORLD ? number_in("PMI_RANK", 0) : 0; }
int ranks_in(MPI_Comm comm) { return comm == MPI_COMM_WORLD ? number_in("PMI_SIZE", 1) : 1; }
// MPICH keeps the size of a predefined type in its handle.
int bytes_of(MPI_Datatype type) { return (type >> 8) & 0xFF; }

// Sends one PMI-1 command and reads the answer's line. Without a launcher there is nothing to fail.
bool tell_launcher(const std::string& command) {
  const int launcher = number_in("PMI_FD", -1);
  if (launcher < 0) return true;
  if (TEMP_FAILURE_RETRY(write(launcher, command.data(), command.size())) != std::ssize(command)) return false;
  for (char letter = 0; letter != '\n';) {
    if (TEMP_FAILURE_RETRY(read(launcher, &letter, 1)) != 1) return false;
  }
  return true;
}

template <class Result, class Value>
int answer(Result* result, Value value) {
  *result = value;
  return MPI_SUCCESS;
}

template <class... Values>
int log_and_call(const char* name, int (*function)(Values...), Values... values) {
  fake_mpich().calls.push_back(LoggedCall::of(name, values...));
  const auto error = fake_mpich().errors.find(name);
  return error != fake_mpich().errors.end() ? error->second : function(values...);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names differ between versions of mpi.h
extern "C" {

// By this mpitune knows the ABI.
int MPIR_Dup_fn(MPI_Comm /*comm*/, int /*key*/, void* /*state*/, void* value, void* copy, int* copied) {
  *static_cast<void**>(copy) = value;
  return answer(copied, 1);
}

int PMPI_Init(int* /*argc*/, char*** /*argv*/) {
  is_initialized = tell_launcher("cmd=init pmi_version=1 pmi_subversion=1\n") && tell_launcher("cmd=barrier_in\n");
  return is_initialized ? MPI_SUCCESS : MPI_ERR_OTHER;
}

int PMPI_Finalize() {
  if (on_finalize != nullptr) on_finalize(MPI_COMM_SELF, 0, nullptr, nullptr);
  is_finalized = true;
  return tell_launcher("cmd=finalize\n") ? MPI_SUCCESS : MPI_ERR_OTHER;
}

int PMPI_Send(const void* buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  if (count < 0) return MPI_ERR_COUNT;
  if (dest != rank_in(comm)) return MPI_ERR_RANK;
  mailbox.push_back({tag, std::string(static_cast<const char*>(buffer), static_cast<size_t>(count) * bytes_of(type))});
  return MPI_SUCCESS;
}

// It takes the oldest message, whatever its tag.
int PMPI_Recv(void* buffer, int count, MPI_Datatype type, int source, int /*tag*/, MPI_Comm comm, MPI_Status* status) {
  while (mailbox.empty() || (source != rank_in(comm) && source != MPI_ANY_SOURCE)) pause();
  const SentMessage message = mailbox.front();
  mailbox.pop_front();
  const int bytes = static_cast<int>(message.bytes.size());
  if (bytes > count * bytes_of(type)) return MPI_ERR_TRUNCATE;
  message.bytes.copy(static_cast<char*>(buffer), bytes);
  if (status != MPI_STATUS_IGNORE) *status = {.count_lo = bytes, .MPI_SOURCE = rank_in(comm), .MPI_TAG = message.tag};
  return MPI_SUCCESS;
}

// Collectives are right for one rank.
int PMPI_Barrier(MPI_Comm /*comm*/) { return MPI_SUCCESS; }

int PMPI_Allgather(const void* sent, int count, MPI_Datatype type, void* received, int /*count*/, MPI_Datatype /*type*/,
                   MPI_Comm /*comm*/) {
  std::memcpy(received, sent, static_cast<size_t>(count) * bytes_of(type));
  return MPI_SUCCESS;
}

int PMPI_Win_create(void* /*base*/, MPI_Aint size, int /*unit*/, MPI_Info /*info*/, MPI_Comm /*comm*/,
                    MPI_Win* window) {
  return size == 0 && fake_mpich().refuses_empty_windows ? MPI_ERR_OTHER : answer(window, kOnlyWindow);
}

int PMPI_Win_free(MPI_Win* window) { return answer(window, MPI_WIN_NULL); }

int PMPI_Get_library_version(char* text, int* length) {
  const std::string& version = fake_mpich().version;
  std::memcpy(text, version.c_str(), version.size() + 1);
  return answer(length, static_cast<int>(version.size()));
}

int PMPI_Initialized(int* flag) { return answer(flag, is_initialized ? 1 : 0); }
int PMPI_Finalized(int* flag) { return answer(flag, is_finalized ? 1 : 0); }
int PMPI_Query_thread(int* level) { return answer(level, MPI_THREAD_SINGLE); }
int PMPI_Error_class(int error, int* error_class) { return answer(error_class, error); }

int PMPI_Comm_rank(MPI_Comm comm, int* rank) { return answer(rank, rank_in(comm)); }

int PMPI_Comm_size(MPI_Comm comm, int* size) {
  ++fake_mpich().queries;
  return answer(size, ranks_in(comm));
}

int PMPI_Comm_test_inter(MPI_Comm /*comm*/, int* flag) { return answer(flag, 0); }
int PMPI_Comm_remote_size(MPI_Comm /*comm*/, int* /*size*/) { return MPI_ERR_COMM; }
int PMPI_Comm_remote_group(MPI_Comm /*comm*/, MPI_Group* /*group*/) { return MPI_ERR_COMM; }
int PMPI_Topo_test(MPI_Comm /*comm*/, int* topology) { return answer(topology, MPI_UNDEFINED); }

int PMPI_Comm_group(MPI_Comm comm, MPI_Group* group) {
  return answer(group, comm == MPI_COMM_WORLD ? kWorldGroup : kSelfGroup);
}

int PMPI_Group_size(MPI_Group group, int* size) {
  return answer(size, ranks_in(group == kWorldGroup ? MPI_COMM_WORLD : MPI_COMM_SELF));
}

int PMPI_Group_translate_ranks(MPI_Group group, int count, const int* ranks, MPI_Group /*world*/, int* in_world) {
  for (int index = 0; index < count; ++index)
    in_world[index] = group == kWorldGroup ? ranks[index] : rank_in(MPI_COMM_WORLD);
  return MPI_SUCCESS;
}

int PMPI_Group_free(MPI_Group* group) { return answer(group, MPI_GROUP_NULL); }

int PMPI_Comm_get_attr(MPI_Comm /*comm*/, int key, void* value, int* found) {
  static int highest_tag = 32767;
  if (key == MPI_TAG_UB) *static_cast<int**>(value) = &highest_tag;
  return answer(found, key == MPI_TAG_UB ? 1 : 0);
}

int PMPI_Comm_create_keyval(MPI_Comm_copy_attr_function* /*copy*/, MPI_Comm_delete_attr_function* on_delete, int* key,
                            void* /*state*/) {
  on_finalize = on_delete;
  return answer(key, 0);
}

int PMPI_Comm_set_attr(MPI_Comm comm, int /*key*/, void* /*value*/) {
  return comm == MPI_COMM_SELF ? MPI_SUCCESS : MPI_ERR_COMM;
}

int PMPI_Comm_free_keyval(int* key) { return answer(key, MPI_KEYVAL_INVALID); }

int PMPI_Comm_get_errhandler(MPI_Comm /*comm*/, MPI_Errhandler* handler) { return answer(handler, MPI_ERRORS_RETURN); }
int PMPI_Win_get_errhandler(MPI_Win /*window*/, MPI_Errhandler* handler) { return answer(handler, MPI_ERRORS_RETURN); }
int PMPI_Comm_set_errhandler(MPI_Comm /*comm*/, MPI_Errhandler /*handler*/) { return MPI_ERR_OTHER; }
int PMPI_Win_set_errhandler(MPI_Win /*window*/, MPI_Errhandler /*handler*/) { return MPI_ERR_OTHER; }

int PMPI_Type_size_x(MPI_Datatype type, MPI_Count* size) {
  ++fake_mpich().queries;
  return answer(size, bytes_of(type));
}

int PMPI_Type_get_extent_x(MPI_Datatype type, MPI_Count* lower_bound, MPI_Count* extent) {
  *lower_bound = 0;
  return answer(extent, bytes_of(type));
}

int PMPI_Type_get_true_extent_x(MPI_Datatype type, MPI_Count* lower_bound, MPI_Count* extent) {
  return PMPI_Type_get_extent_x(type, lower_bound, extent);
}

int PMPI_Type_get_envelope(MPI_Datatype /*type*/, int* integers, int* addresses, int* types, int* combiner) {
  *integers = *addresses = *types = 0;
  return answer(combiner, MPI_COMBINER_NAMED);
}

int PMPI_Type_get_name(MPI_Datatype type, char* name, int* length) {
  const std::string known = type == MPI_INT ? "MPI_INT" : type == MPI_DOUBLE ? "MPI_DOUBLE" : "";
  std::memcpy(name, known.c_str(), known.size() + 1);
  return answer(length, static_cast<int>(known.size()));
}

int MPI_Init(int* argc, char*** argv) { return log_and_call("MPI_Init", PMPI_Init, argc, argv); }
int MPI_Finalize() { return log_and_call("MPI_Finalize", PMPI_Finalize); }
int MPI_Comm_rank(MPI_Comm comm, int* rank) { return log_and_call("MPI_Comm_rank", PMPI_Comm_rank, comm, rank); }
int MPI_Comm_size(MPI_Comm comm, int* size) { return log_and_call("MPI_Comm_size", PMPI_Comm_size, comm, size); }
int MPI_Barrier(MPI_Comm comm) { return log_and_call("MPI_Barrier", PMPI_Barrier, comm); }
int MPI_Win_free(MPI_Win* window) { return log_and_call("MPI_Win_free", PMPI_Win_free, window); }

int MPI_Send(const void* buffer, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  return log_and_call("MPI_Send", PMPI_Send, buffer, count, type, dest, tag, comm);
}

int MPI_Recv(void* buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status* status) {
  return log_and_call("MPI_Recv", PMPI_Recv, buffer, count, type, source, tag, comm, status);
}

int MPI_Allgather(const void* sent, int send_count, MPI_Datatype send_type, void* received, int recv_count,
                  MPI_Datatype recv_type, MPI_Comm comm) {
  return log_and_call("MPI_Allgather", PMPI_Allgather, sent, send_count, send_type, received, recv_count, recv_type,
                      comm);
}

int MPI_Win_create(void* base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win* window) {
  return log_and_call("MPI_Win_create", PMPI_Win_create, base, size, unit, info, comm, window);
}

int MPI_Pcontrol(const int level, ...) {
  fake_mpich().calls.push_back(LoggedCall::of("MPI_Pcontrol", level));
  return MPI_SUCCESS;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
