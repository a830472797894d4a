#include "pmpi/binding/state/datatypes.h"

#include <string>
#include <vector>

#include "pmpi/binding/checking/options.h"
#include "pmpi/binding/state/thread.h"

namespace mpitune {
namespace {

struct TypeContents {
  int combiner = MPI_COMBINER_NAMED;
  std::vector<MPI_Datatype> parts;
  std::vector<int64_t> numbers;  // for a struct: their count, then the block lengths
};

bool is_basic(int combiner) {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX ||
         combiner == MPI_COMBINER_F90_INTEGER;
}

// MPICH refuses the older calls for a type that a large-count call has made.
TypeContents contents_of_type(MPI_Datatype type, bool with_parts) {
  using Count = int64_t;
  static const auto get_envelope =
      optional_function<MPI_Datatype, Count*, Count*, Count*, Count*, int*>("PMPI_Type_get_envelope_c");
  static const auto get_contents =
      optional_function<MPI_Datatype, Count, Count, Count, Count, int*, MPI_Aint*, Count*, MPI_Datatype*>(
          "PMPI_Type_get_contents_c");
  TypeContents contents;
  std::array<Count, 4> sizes{};
  std::array<int, 3> small{};
  if (get_envelope != nullptr) {
    get_envelope(type, sizes.data(), &sizes[1], &sizes[2], &sizes[3], &contents.combiner);
  } else {
    PMPI_Type_get_envelope(type, small.data(), &small[1], &small[2], &contents.combiner);
    sizes = {small[0], small[1], 0, small[2]};
  }
  if (!with_parts || is_basic(contents.combiner) || sizes[3] == 0) return contents;
  std::vector<int> integers(sizes[0] + 1);
  std::vector<MPI_Aint> addresses(sizes[1] + 1);
  contents.numbers.resize(sizes[2] + 1);
  contents.parts.resize(sizes[3]);
  const int status = get_envelope != nullptr
                         ? get_contents(type, sizes[0], sizes[1], sizes[2], sizes[3], integers.data(), addresses.data(),
                                        contents.numbers.data(), contents.parts.data())
                         : PMPI_Type_get_contents(type, small[0], small[1], small[2], integers.data(), addresses.data(),
                                                  contents.parts.data());
  if (status != MPI_SUCCESS) contents.parts.clear();
  if (sizes[2] == 0 && contents.combiner == MPI_COMBINER_STRUCT)
    contents.numbers.assign(integers.begin(), integers.end());
  return contents;
}

uint64_t size_of(MPI_Datatype type) {
  MPI_Count size = 0;
  PMPI_Type_size_x(type, &size);
  return size > 0 ? static_cast<uint64_t>(size) : 0;
}

std::string name_of_type(MPI_Datatype type) {
  std::array<char, 256> name{};  // MPI_MAX_OBJECT_NAME differs between versions
  int length = 0;
  PMPI_Type_get_name(type, name.data(), &length);
  return name.data();
}

// A type whose parts are being read.
struct OpenType {
  TypeContents contents;
  uint64_t size = 0;
  size_t parts_read = 0;
  Sequence so_far;
};

OpenType open_type(MPI_Datatype type, bool with_parts) {
  OpenType open{.size = size_of(type)};
  if (open.size == 0) return open;
  open.contents = contents_of_type(type, with_parts);
  const size_t parts = open.contents.parts.size();
  if (open.contents.combiner == MPI_COMBINER_NAMED) {
    const std::string name = name_of_type(type);
    open.so_far = name.empty() ? Sequence::unknown() : Sequence::named(name);
  } else if (parts == 0 || (parts > 1 && open.contents.combiner != MPI_COMBINER_STRUCT)) {
    open.so_far = Sequence::unknown();
  }
  return open;
}

void add_part(OpenType& whole, const OpenType& part) {
  const size_t index = whole.parts_read++;
  const uint64_t times = whole.contents.combiner == MPI_COMBINER_STRUCT ? whole.contents.numbers[index + 1]
                                                                        : whole.size / std::max<uint64_t>(part.size, 1);
  whole.so_far = whole.so_far.then(part.so_far.repeated(times));
  MPI_Datatype& handle = whole.contents.parts[index];
  if (!is_basic(contents_of_type(handle, false).combiner)) PMPI_Type_free(&handle);
}

// A program may nest types to any depth, on a thread with a small stack, so this does not recurse.
Sequence sequence_of(MPI_Datatype type) {
  int types_left = 2000;  // one that is built of more counts as unknown
  std::vector<OpenType> open = {open_type(type, true)};
  while (true) {
    if (const OpenType& innermost = open.back(); innermost.parts_read < innermost.contents.parts.size()) {
      open.push_back(open_type(innermost.contents.parts[innermost.parts_read], --types_left > 0));
      continue;
    }
    if (open.size() == 1) return open[0].so_far;
    add_part(open[open.size() - 2], open.back());
    open.pop_back();
  }
}

// For a type that the MPI has handed out. The program may hold it already, and it may or may not be committed.
void track_returned_type(MPI_Datatype type) {
  if (apparent_state(type, MPI_DATATYPE_NULL) == HandleState::kUsable &&
      contents_of_type(type, false).combiner != MPI_COMBINER_NAMED)
    track_datatype(type, true);
}

constexpr std::string_view kDerivedName = "a derived type";

void read_bounds(MPI_Datatype type, Datatype& into) {
  std::array<MPI_Count, 4> bounds{};
  PMPI_Type_get_extent_x(type, bounds.data(), &bounds[1]);
  PMPI_Type_get_true_extent_x(type, &bounds[2], &bounds[3]);
  std::tie(into.extent, into.true_lb, into.true_extent) = std::tuple(bounds[1], bounds[2], bounds[3]);
}

uint16_t accumulations_on(std::string_view name) {
  return static_cast<uint16_t>((operations_on(name) & ~bit_of(Op::kUser)) | bit_of(Op::kReplace) | bit_of(Op::kNoOp));
}

void track_new_type(const Arguments& arguments, Thread& thread) {
  const MPI_Datatype* made = arguments.get<MPI_Datatype*>(Kind::kNewType);
  if (arguments.is(id::MPI_File_get_view)) track_returned_type(*from_word<MPI_Datatype*>(arguments.words[3]));
  if (!arguments.has(Kind::kSendType) && !arguments.has(Kind::kTypes)) return track_returned_type(*made);
  if (arguments.is(id::MPI_Type_dup) && thread.datatype(arguments, Kind::kSendType).state == HandleState::kUsable)
    return track_datatype(*made, false);
  // Its size is needed all the same, since an MPI may let it be used as it is.
  Datatype fresh{.state = HandleState::kUncommitted, .size = size_of(*made)};
  if (fresh.size != 0 && arguments.has(Kind::kSendType) && !arguments.is(id::MPI_Type_dup)) {
    // It repeats one old type, so the MPI need not be asked what it consists of.
    const Datatype& old = thread.datatype(arguments, Kind::kSendType);
    fresh.has_signature = old.size != 0 && (old.state == HandleState::kUsable || old.has_signature);
    if (fresh.has_signature) fresh.signature = old.signature.repeated(fresh.size / old.size);
  }
  Datatypes::put(word_of(*made), fresh);
}

void track_type_contents(const Arguments& arguments) {
  TypeContents contents = contents_of_type(arguments.get<MPI_Datatype>(Kind::kSendType), true);
  const auto* const returned = from_word<const MPI_Datatype*>(arguments.words[arguments.function->arity - 1]);
  for (size_t index = 0; index < contents.parts.size(); ++index) {
    track_returned_type(returned[index]);
    if (!is_basic(contents_of_type(contents.parts[index], false).combiner)) PMPI_Type_free(&contents.parts[index]);
  }
}

}  // namespace

void track_datatype(MPI_Datatype type, bool shared) {
  Datatype learnt = learn_datatype(word_of(type));
  learnt.shared = shared;
  Datatypes::put(word_of(type), learnt);
}

void track_commit(MPI_Datatype type, Datatype made) {
  if (!made.has_signature || !check_options.enabled) return track_datatype(type, false);
  static const uint16_t accumulations = accumulations_on(kDerivedName);
  made.state = HandleState::kUsable;
  made.accumulations = accumulations;
  kDerivedName.copy(made.name.data(), made.name.size() - 1);
  read_bounds(type, made);
  Datatypes::put(word_of(type), made);
}

void track_returned_handles(const Arguments& arguments, Thread& thread) {
  if (arguments.has(Kind::kNewType)) track_new_type(arguments, thread);
  if (arguments.is(id::MPI_Type_get_contents)) track_type_contents(arguments);
  if (arguments.is(id::MPI_Op_create)) Operations::put(word_of(*arguments.get<MPI_Op*>(Kind::kOpPointer)), {});
  if (arguments.is(id::MPI_Comm_get_parent)) track_parent(*arguments.get<MPI_Comm*>(Kind::kNewComm));
}

Datatype learn_datatype(Word handle) {
  auto type = from_word<MPI_Datatype>(handle);
  Datatype learnt{.state = apparent_state(type, MPI_DATATYPE_NULL)};
  if (learnt.state != HandleState::kUsable) return learnt;
  learnt.size = size_of(type);
  if (!check_options.enabled) return learnt;
  read_bounds(type, learnt);
  learnt.signature = Signature::of(sequence_of(type));
  const int combiner = contents_of_type(type, false).combiner;
  learnt.predefined = combiner == MPI_COMBINER_NAMED;
  const std::string name = learnt.predefined ? name_of_type(type) : std::string(kDerivedName);
  name.copy(learnt.name.data(), learnt.name.size() - 1);
  if (is_basic(combiner) || combiner == MPI_COMBINER_DUP) learnt.reductions = operations_on(name);
  learnt.accumulations = accumulations_on(name);
  return learnt;
}

Operation learn_operation(Word handle) {
  const std::array<MPI_Op, 14> predefined = {MPI_MAX,    MPI_MIN,    MPI_SUM,     MPI_PROD, MPI_LAND,
                                             MPI_LOR,    MPI_LXOR,   MPI_BAND,    MPI_BOR,  MPI_BXOR,
                                             MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
  auto op = from_word<MPI_Op>(handle);
  return {apparent_state(op, MPI_OP_NULL),
          static_cast<Op>(std::find(predefined.begin(), predefined.end(), op) - predefined.begin() + 1)};
}

}  // namespace mpitune
