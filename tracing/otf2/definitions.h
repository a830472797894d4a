// Collects a trace's global definitions while its events are written, and writes them in an order that OTF2 accepts.
// Any thread may ask for a reference. That takes a lock, so callers cache the references that they use often.
#pragma once

#include <mutex>
#include <set>

#include "platform/stack.h"
#include "tracing/job/communicators.h"
#include "tracing/otf2/calls.h"

namespace mpitune {

// Numbers things in the order in which they are first met.
template <class Key>
class Numbering {
 public:
  uint32_t operator()(const Key& key) {
    const auto [place, is_new] = numbers_.try_emplace(key, static_cast<uint32_t>(keys_.size()));
    if (is_new) keys_.push_back(key);
    return place->second;
  }
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }

 private:
  std::map<Key, uint32_t> numbers_;
  std::vector<Key> keys_;
};

enum TraceAttribute : OTF2_AttributeRef {
  kOutcomeAttribute,
  kLatencyAttribute,
  kUnfinishedAttribute,
  kSourceAttribute
};

struct TraceLocation {
  int rank;
  uint32_t thread;
  uint64_t events = 0;

  [[nodiscard]] OTF2_LocationRef id() const { return OTF2_LocationRef{thread} << 32U | static_cast<uint32_t>(rank); }
};

class Definitions {
 public:
  explicit Definitions(const CommunicatorTable& table) : table_(table), references_(table.entries().size()) {}

  OTF2_StringRef string(const std::string& text) { return number(strings_, fit_for_otf2(text)); }
  OTF2_RegionRef mpi_region(const FunctionInfo& function) {
    return number(regions_, {function.name, true, function.role});
  }
  OTF2_RegionRef own_region(const std::string& name) { return number(regions_, {name, false, Role::kOther}); }
  OTF2_ParameterRef parameter(const std::string& name, OTF2_ParameterType type) {
    return number(parameters_, {name, type});
  }
  OTF2_MetricRef metric(const Strings& counters) { return number(metrics_, counters); }
  OTF2_SourceCodeLocationRef source(const Frame& frame) {
    return number(sources_, {frame.line > 0 ? frame.file : frame.address.text(), std::max(frame.line, 0)});
  }
  // The first is the list of all locations.
  OTF2_GroupRef group(const CommunicatorTable::Group* group) { return number(groups_, group) + 1; }
  // `index` is the table's. `is_made` says that the trace has a CommCreate or CommDestroy for it.
  OTF2_CommRef communicator(uint32_t index, bool is_made = false);
  OTF2_RmaWinRef window(OTF2_CommRef communicator, int32_t tag, bool is_made);

  // Call it only after all events have been written.
  void write(OTF2_GlobalDefWriter* writer, const Job& job, const std::vector<TraceLocation>& locations);

 private:
  struct Reference {
    OTF2_CommRef number = OTF2_UNDEFINED_COMM;
    bool is_reached = false;
    bool is_made = false;
  };

  template <class Key>
  uint32_t number(Numbering<Key>& numbering, const std::type_identity_t<Key>& key) {
    const std::lock_guard lock(mutex_);
    return numbering(key);
  }
  OTF2_StringRef text(const std::string& text);
  void write_paradigm();
  void write_regions();
  void write_groups(int ranks);
  void write_communicators();
  void write_metrics();
  void write_annotations();

  const CommunicatorTable& table_;
  std::mutex mutex_;
  OTF2_GlobalDefWriter* writer_ = nullptr;
  size_t strings_written_ = 0;
  Numbering<std::string> strings_;
  Numbering<std::tuple<std::string, bool, Role>> regions_;
  Numbering<std::pair<std::string, OTF2_ParameterType>> parameters_;
  Numbering<Strings> metrics_;
  Numbering<std::pair<std::string, int>> sources_;
  Numbering<const CommunicatorTable::Group*> groups_;
  std::vector<Reference> references_;    // by the table's index
  std::vector<uint32_t> communicators_;  // the table's indices, parents first
  Numbering<std::pair<OTF2_CommRef, int32_t>> windows_;
  std::set<OTF2_RmaWinRef> windows_made_;
};

}  // namespace mpitune
