// The handler of MPI-IO, which counts each file's bytes and time.
#include "pmpi/binding/call.h"
#include "pmpi/binding/checking/by_kinds.h"
#include "pmpi/binding/handlers/handlers.h"
#include "pmpi/binding/recording/rank_tallies.h"

namespace mpitune {
namespace {

Word file_argument(const Arguments& arguments) {
  if (arguments.has(Kind::kFile)) return arguments.get<Word>(Kind::kFile);
  const MPI_File* const pointer =
      arguments.has(Kind::kFilePointer) ? arguments.get<MPI_File*>(Kind::kFilePointer) : nullptr;
  return pointer != nullptr ? word_of(*pointer) : 0;
}

// The bytes are those that were asked for, since only a status would tell of a read past the end.
void count_file_call(const Call& call, Word file) {
  const Arguments& arguments = call.arguments();
  const Function& function = call.function();
  FileCall counted{call.ticks(), arguments.has(Kind::kSendCount), function.is_on_all_ranks};
  if (counted.is_access) {
    const uint64_t bytes = call.thread().data(arguments, kSending).bytes();
    (function.writes ? counted.bytes_written : counted.bytes_read) = bytes;
    call.count_bytes(bytes);
  }
  if (arguments.has(Kind::kFileName)) track_file(file, arguments.get<const char*>(Kind::kFileName));
  if (call.event_buffer().is_recorded()) tally_file_call(file, counted);
  if (arguments.is(id::MPI_File_close)) forget_file(file);
}

}  // namespace

int handle_file(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  report_by_kinds(call);
  const bool opens = arguments.is(id::MPI_File_open);
  const Word before = opens ? 0 : file_argument(arguments);
  call.enter();
  const int status = call.forward();
  const Word file = opens && status == MPI_SUCCESS ? file_argument(arguments) : before;
  if (status == MPI_SUCCESS && file != 0) or_nothing([&] { count_file_call(call, file); });
  if (status == MPI_SUCCESS && arguments.has(Kind::kRequest)) add_unfollowed_request(arguments);
  return call.leave(status);
}

}  // namespace mpitune
