// The life of a window.
#include "pmpi/binding/state/windows.h"

#include "pmpi/binding/checking/error_handlers.h"
#include "pmpi/binding/handlers/collectives.h"
#include "pmpi/binding/handlers/plain.h"
#include "pmpi/lifecycle/lifecycle.h"

namespace mpitune {
namespace {

// A promise that the size or the unit is the same everywhere is something that ranks must agree on.
uint64_t promised_alike(const Arguments& arguments, const Window::Extent& extent) {
  auto info = from_word<MPI_Info>(arguments.words[arguments.function->place_of(Kind::kComm) - 1]);
  if (!watch.checks || first_impression(info, MPI_INFO_NULL) != HandleState::kUsable) return 0;
  const auto promises = [&](const char* key) {
    std::array<char, 8> value{};
    int found = 0;
    PMPI_Info_get(info, key, value.size() - 1, value.data(), &found);
    return std::string_view(value.data()) == "true";
  };
  return (promises("same_size") ? scramble(extent.size) : 0) + (promises("same_disp_unit") ? extent.unit : 0);
}

// Inside the program's own collective call, so the order is the same on all ranks. Whether it is done must rest only on
// what is the same on all of them.
void gather_extents(const Arguments& arguments, Window& window, const Window::Extent& own) noexcept {
  constexpr int kMostRanksCompared = 4096;
  const Communicator& communicator = *window.communicator;
  if (!watch.checks || !watch.together || communicator.world_ranks == nullptr || !arguments.has(Kind::kSize) ||
      communicator.size > kMostRanksCompared)
    return;
  static std::array<Window::Extent, kMostRanksCompared> unread;  // a rank without memory must still take part
  or_nothing([&] { window.extents.resize(communicator.size); });
  const int status =
      PMPI_Allgather(&own, sizeof own, MPI_BYTE, window.extents.empty() ? unread.data() : window.extents.data(),
                     sizeof own, MPI_BYTE, arguments.get<MPI_Comm>(Kind::kComm));
  if (status != MPI_SUCCESS) window.extents.clear();
}

void track_window(Call& call, const std::shared_ptr<Window>& window) {
  const Arguments& arguments = call.arguments();
  Communicator& communicator = *window->communicator;
  window->collectives = copy_communicator(communicator, window->made_by);
  window->collectives->name = "a window's group";
  auto handle = window_argument(arguments);
  catch_errors_in(handle);
  Windows::table().put(word_of(handle), {.object = window});
  call.record(RecordKind::kWindowMade, journal_number(communicator), kNoPeer, static_cast<int>(window->made_by), 0, 0);
}

}  // namespace

int handle_window_create(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  Violation violation = check_plainly(arguments, call.thread());
  if (!violation && call.thread().communicator(arguments).object->is_inter)
    violation = {Rule::kIntercommunicator, Kind::kComm};
  const auto window = or_nothing([] { return std::make_shared<Window>(); });
  if (violation || !window) return call.pass_invalid(violation);
  window->communicator = call.thread().communicator(arguments).object;
  window->function = arguments.function;
  window->site = arguments.caller;
  Communicator& communicator = *window->communicator;
  const Window::Extent own = arguments.has(Kind::kSize)
                                 ? Window::Extent{arguments.get<MPI_Aint>(Kind::kSize), arguments.count(Kind::kUnit)}
                                 : Window::Extent{0, 1};
  violation =
      check_window_memory(arguments.has(Kind::kBase) && arguments.get<Word>(Kind::kBase) == 0, own.size, own.unit);
  if (violation) report_collective(arguments, communicator, violation);
  const bool is_empty = arguments.has(Kind::kBase) && own.size == 0;
  Agreement& agreement = watch.lifecycle->agreement();
  agreement.announce_window_findings(is_empty, communicator.rank == 0 && !arguments.is(id::MPI_Win_allocate_shared),
                                     communicator.membership->peers);
  if (is_empty && agreement.verdict().decision.window_workaround.pad_empty_windows) {
    // No legal access reaches an empty window, so all of them can share one spare byte.
    alignas(64) static std::array<char, 64> spare;
    window->padded = true;
    window->base = arguments.get<void*>(Kind::kBase);
    arguments.set(Kind::kBase, spare.data());
    arguments.set(Kind::kSize, 1);
  }
  const Turn turn(call, communicator,
                  {{arguments.function->family, kNoPeer, Op::kNone, {promised_alike(arguments, own)}}});
  window->made_by = turn.number();
  const int status = turn.forward(call);
  if (status != MPI_SUCCESS) return call.leave(status);
  gather_extents(arguments, *window, own);
  or_nothing([&] { track_window(call, window); });
  return call.leave(status);
}

int handle_window_free(Arguments arguments) {
  Call call(arguments);
  if (!call) return arguments.forward();
  if (call.check(arguments.check_pointers())) return call.pass();
  const Word handle = word_of(window_argument(arguments));
  const auto& entry = Windows::table().find(handle);
  const auto window = entry.value.object;
  const uint64_t generation = entry.generation;
  if (call.check(check_handle(entry.value.state, Kind::kWindowPointer)) || !window) return call.pass();
  check_epoch(call, *window, Sync::kFree, kNoPeer);
  const int status = Turn(call, *window->collectives, {{arguments.function->family}}).forward(call);
  if (status != MPI_SUCCESS) return call.leave(status);
  call.record(RecordKind::kWindowFreed, journal_number(*window->communicator), kNoPeer,
              static_cast<int>(window->made_by), 0, 0);
  or_nothing([&] {
    settle(*window->collectives);
    Windows::table().retire(handle, generation);
  });
  return call.leave(status);
}

int handle_win_get_attr(Arguments arguments) {
  const int status = shared_plain(arguments);
  const auto window = status == MPI_SUCCESS && watch.on
                          ? Windows::table().find(word_of(window_argument(arguments))).value.object
                          : nullptr;
  if (!window || !window->padded) return status;
  const int key = from_word<int>(arguments.words[1]);
  if (key == MPI_WIN_BASE) *from_word<void**>(arguments.words[2]) = window->base;
  if (key == MPI_WIN_SIZE) *from_word<MPI_Aint**>(arguments.words[2]) = &window->size;
  return status;
}

}  // namespace mpitune
