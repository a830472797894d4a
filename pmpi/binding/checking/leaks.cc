#include "pmpi/binding/checking/leaks.h"

#include <map>
#include <mutex>

#include "pmpi/api/function_table.h"
#include "pmpi/binding/checking/findings.h"
#include "pmpi/binding/interception/callers.h"
#include "pmpi/binding/services/rank.h"
#include "protocol/announcement.h"

namespace mpitune {
namespace {

enum class ObjectKind { kCommunicator, kGroup, kDatatype, kOperation, kRequest };
using ObjectHandle = std::pair<ObjectKind, Word>;

struct UnfreedObjects {
  std::mutex lock;
  // An MPI may hand out one group several times, and each must be freed.
  std::multimap<ObjectHandle, std::pair<const void*, const Function*>> made_at;
};

UnfreedObjects& unfreed_objects() {
  static auto* const only = new UnfreedObjects;
  return *only;
}

template <class Handle>
ObjectHandle object_behind(const Arguments& arguments, ObjectKind kind, Kind pointer) {
  return {kind, word_of(*arguments.get<const Handle*>(pointer))};
}

std::optional<ObjectHandle> object_made_by(const Arguments& arguments) {
  using enum ObjectKind;
  if (arguments.has(Kind::kNewComm) && !arguments.is(id::MPI_Comm_get_parent))
    return object_behind<MPI_Comm>(arguments, kCommunicator, Kind::kNewComm);
  if (arguments.has(Kind::kGroupPointer) && !arguments.is(id::MPI_Group_free))
    return object_behind<MPI_Group>(arguments, kGroup, Kind::kGroupPointer);
  if (arguments.has(Kind::kNewType) && (arguments.has(Kind::kSendType) || arguments.has(Kind::kTypes)))
    return object_behind<MPI_Datatype>(arguments, kDatatype, Kind::kNewType);
  if (arguments.is(id::MPI_Op_create)) return object_behind<MPI_Op>(arguments, kOperation, Kind::kOpPointer);
  if (arguments.function->persistent && arguments.has(Kind::kRequest))
    return object_behind<MPI_Request>(arguments, kRequest, Kind::kRequest);
  return std::nullopt;
}

std::optional<ObjectHandle> object_freed_by(const Arguments& arguments) {
  using enum ObjectKind;
  switch (arguments.function->family) {
    case id::MPI_Comm_free:
    case id::MPI_Comm_disconnect:
      return object_behind<MPI_Comm>(arguments, kCommunicator, Kind::kCommPointer);
    case id::MPI_Group_free:
      return object_behind<MPI_Group>(arguments, kGroup, Kind::kGroupPointer);
    case id::MPI_Type_free:
      return object_behind<MPI_Datatype>(arguments, kDatatype, Kind::kTypePointer);
    case id::MPI_Op_free:
      return object_behind<MPI_Op>(arguments, kOperation, Kind::kOpPointer);
    case id::MPI_Request_free:
      return object_behind<MPI_Request>(arguments, kRequest, Kind::kRequest);
    default:
      return std::nullopt;
  }
}

}  // namespace

void remember_new_object(const Arguments& arguments) {
  constexpr size_t kMostObjects = size_t{1} << 18U;
  const std::optional<ObjectHandle> object = object_made_by(arguments);
  if (!object || *object == ObjectHandle(ObjectKind::kCommunicator, word_of(MPI_COMM_NULL)) ||
      *object == ObjectHandle(ObjectKind::kGroup, word_of(MPI_GROUP_EMPTY)))
    return;
  UnfreedObjects& unfreed = unfreed_objects();
  const std::lock_guard held(unfreed.lock);
  if (unfreed.made_at.size() < kMostObjects) unfreed.made_at.insert({*object, {arguments.caller, arguments.function}});
}

void forget_freed_object(const Arguments& arguments) {
  const std::optional<ObjectHandle> object = object_freed_by(arguments);
  if (!object) return;
  UnfreedObjects& unfreed = unfreed_objects();
  const std::lock_guard held(unfreed.lock);
  if (const auto [first, end] = unfreed.made_at.equal_range(*object); first != end)
    unfreed.made_at.erase(std::prev(end));
}

void move_unfreed_request(Word old_handle, Word new_handle) {
  UnfreedObjects& unfreed = unfreed_objects();
  const std::lock_guard held(unfreed.lock);
  auto entry = unfreed.made_at.extract({ObjectKind::kRequest, old_handle});
  if (!entry) return;
  entry.key().second = new_handle;
  unfreed.made_at.insert(std::move(entry));
}

void report_leaks() {
  constexpr int kPilesUp = 100;
  constexpr std::array<std::pair<const char*, const char*>, 5> kWords = {{{"communicator", "MPI_Comm_free"},
                                                                          {"group", "MPI_Group_free"},
                                                                          {"datatype", "MPI_Type_free"},
                                                                          {"operation", "MPI_Op_free"},
                                                                          {"persistent request", "MPI_Request_free"}}};
  std::map<std::tuple<const void*, const Function*, ObjectKind>, int> by_site;
  {
    const std::lock_guard held(unfreed_objects().lock);
    for (const auto& [object, origin] : unfreed_objects().made_at)
      ++by_site[{origin.first, origin.second, object.first}];
  }
  for (const auto& [origin, count] : by_site) {
    const auto& [site, function, kind] = origin;
    const auto& [what, how_to_free] = kWords.at(static_cast<size_t>(kind));
    Announcement announcement{{.id = "left-open",
                               .severity = count < kPilesUp ? Severity::kNote : Severity::kWarning,
                               .remedy = fmt::format("call {} on each when it is no longer needed", how_to_free)}};
    // One rank's note must not hide another's warning.
    if (count >= kPilesUp) announcement.finding.subject = site_of(site).text() + " piles up";
    announcement.finding.message =
        fmt::format("MPI_Finalize on rank {}: {} {}{} never freed, from {}, at {}", own_world_rank(), count, what,
                    count == 1 ? " was" : "s were", function->name, announcement.mention(site_of(site)));
    raise_finding(std::move(announcement), site, false);
  }
}

}  // namespace mpitune
