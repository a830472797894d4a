#include "pmpi/binding/collectives/tuned_call.h"

#include "pmpi/binding/collectives/job.h"
#include "pmpi/binding/collectives/redirect.h"
#include "pmpi/binding/state/thread.h"

namespace mpitune {
namespace {

// 0 if there are none, or too many to tune, or the arguments are wrong.
uint64_t tunable_bytes(const Arguments& arguments, const Side& side) {
  const int64_t count = arguments.count(side.count);
  if (count <= 0 || static_cast<uint64_t>(count) > kLargestTunedBuffer) return 0;
  const Datatype& type = this_thread->datatype(arguments, side.type);
  const bool exists = type.state == HandleState::kUsable || type.state == HandleState::kUncommitted;
  return exists && type.size <= kLargestTunedBuffer ? count * type.size : 0;
}

struct ReducedElement {
  Word type = 0;
  ElementKind kind = ElementKind::kOther;
  uint16_t operations = 0;
};

ReducedElement learn_element(MPI_Datatype type, uint64_t size) {
  // MPICH refuses the older call for a type that a large-count call has made.
  static const auto get_envelope =
      optional_function<MPI_Datatype, int64_t*, int64_t*, int64_t*, int64_t*, int*>("PMPI_Type_get_envelope_c");
  int combiner = MPI_UNDEFINED;
  std::array<int64_t, 4> large{};
  std::array<int, 3> small{};
  get_envelope != nullptr ? get_envelope(type, large.data(), &large[1], &large[2], &large[3], &combiner)
                          : PMPI_Type_get_envelope(type, small.data(), &small[1], &small[2], &combiner);
  if (combiner != MPI_COMBINER_NAMED || TypedBuffer{nullptr, 1, type}.extent() != static_cast<MPI_Aint>(size))
    return {word_of(type)};
  std::array<char, 256> name{};  // MPI_MAX_OBJECT_NAME differs between versions
  int length = 0;
  PMPI_Type_get_name(type, name.data(), &length);
  return {word_of(type), element_kind(name.data(), size), operations_on(name.data())};
}

// A handle is either always predefined or never, so what is kept here cannot go stale.
const ReducedElement& element_of(const Arguments& arguments) {
  static constinit thread_local std::array<ReducedElement, 16> known{};
  auto type = arguments.get<MPI_Datatype>(Kind::kRecvType);
  ReducedElement& slot = known[(word_of(type) * kHashFactor) >> 60U];
  if (slot.type != word_of(type)) slot = learn_element(type, this_thread->datatype(arguments, Kind::kRecvType).size);
  return slot;
}

enum class Exactness { kInDoubt, kExact, kInexact };

Exactness exactness_of(const Arguments& arguments) {
  const Operation operation = this_thread->operation(arguments);
  if (operation.state != HandleState::kUsable || operation.op >= Op::kReplace) return Exactness::kInDoubt;
  const ReducedElement& element = element_of(arguments);
  if ((element.operations & bit_of(operation.op)) == 0 || element.kind == ElementKind::kOther)
    return Exactness::kInDoubt;
  if (element.kind == ElementKind::kNarrowInteger && (operation.op == Op::kSum || operation.op == Op::kProd))
    return Exactness::kInDoubt;
  return element.kind == ElementKind::kFloating ? Exactness::kInexact : Exactness::kExact;
}

bool has_usable_buffers(const Arguments& arguments, TunedFunction function, uint64_t bytes) {
  const void* const send = arguments.get<void*>(Kind::kSendBuffer);
  const void* const receive = arguments.get<void*>(Kind::kRecvBuffer);
  if (function == TunedFunction::kReduce) return send != nullptr;  // the other counts only at the root
  if (receive == MPI_IN_PLACE) return false;
  if (function == TunedFunction::kAllreduce) return send != nullptr && receive != nullptr;
  return function == TunedFunction::kBcast || send == MPI_IN_PLACE || tunable_bytes(arguments, kSending) == bytes;
}

TypedBuffer typed_buffer(const Arguments& arguments, const Side& side) {
  return {arguments.get<void*>(side.buffer), static_cast<int>(arguments.count(side.count)),
          arguments.get<MPI_Datatype>(side.type)};
}

}  // namespace

MPI_Aint TypedBuffer::extent() const {
  MPI_Aint lower_bound = 0;
  MPI_Aint one = 0;
  PMPI_Type_get_extent(type, &lower_bound, &one);
  return one * count;
}

int TunedCall::run_default() const {
  if (original != nullptr) return original->forward();
  switch (calls.function) {
    case TunedFunction::kAllreduce:
      return PMPI_Allreduce(send.address, receive.address, send.count, send.type, op, comm);
    case TunedFunction::kReduce:
      return PMPI_Reduce(send.address, receive.address, send.count, send.type, op, root, comm);
    case TunedFunction::kBcast:
      return PMPI_Bcast(receive.address, receive.count, receive.type, root, comm);
    case TunedFunction::kAllgather:
      return PMPI_Allgather(send.address, send.count, send.type, receive.address, receive.count, receive.type, comm);
    case TunedFunction::kAlltoall:
      return PMPI_Alltoall(send.address, send.count, send.type, receive.address, receive.count, receive.type, comm);
    default:
      return PMPI_Barrier(comm);
  }
}

ClassifiedCall classify_call(const Arguments& arguments, int ranks) noexcept {
  const std::optional<TunedFunction> function = tuned_function_of(*arguments.function);
  if (!function || has(collective_job->plan.left_alone, *function)) return {};
  if (*function == TunedFunction::kBarrier) return {CallClass(), 0, true};
  const uint64_t bytes = tunable_bytes(arguments, kReceiving);
  if (!has_tunable_size(*function, bytes, ranks) || !has_usable_buffers(arguments, *function, bytes)) return {};
  const Exactness exactness = is_reduction(*function) ? exactness_of(arguments) : Exactness::kExact;
  const bool is_inexact = exactness == Exactness::kInexact;
  if (exactness == Exactness::kInDoubt || (is_inexact && !collective_job->tunes_inexact)) return {};
  return {CallClass::of(*function, is_inexact, bytes), bytes, true};
}

TunedCall read_tuned_call(const Arguments& arguments, const CallClass& calls, uint64_t bytes) {
  TunedCall call{calls, bytes, arguments.get<MPI_Comm>(Kind::kComm)};
  call.original = &arguments;
  if (calls.function == TunedFunction::kBarrier) return call;
  call.receive = typed_buffer(arguments, kReceiving);
  call.is_in_place = arguments.get<void*>(Kind::kSendBuffer) == MPI_IN_PLACE;
  call.send = call.is_in_place ? call.receive : typed_buffer(arguments, kSending);
  if (arguments.has(Kind::kOp)) call.op = arguments.get<MPI_Op>(Kind::kOp);
  if (arguments.has(Kind::kRoot)) call.root = arguments.get<int>(Kind::kRoot);
  return call;
}

}  // namespace mpitune
