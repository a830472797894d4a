// The global definitions of a trace, collected while its events are written.
#pragma once

#include <otf2/otf2.h>

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "tracing/analysis/job.h"

namespace mpitune {

// Throws unless the code is OTF2_SUCCESS.
void check_otf2(OTF2_ErrorCode code);

// Numbers things in the order in which they are first met.
template <class Key>
class Numbering {
 public:
  uint32_t operator()(const Key& key) {
    const auto [place, is_new] = numbers_.emplace(key, static_cast<uint32_t>(keys_.size()));
    if (is_new) keys_.push_back(key);
    return place->second;
  }
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }

 private:
  std::map<Key, uint32_t> numbers_;
  std::vector<Key> keys_;
};

enum Attribute : OTF2_AttributeRef { kOutcomeAttribute, kLatencyAttribute, kUnfinishedAttribute };

class Definitions {
 public:
  struct Location {
    OTF2_LocationRef id;
    int rank;
    uint32_t lane;
    uint64_t events;
  };

  OTF2_StringRef string(const std::string& text) { return strings_(text); }
  OTF2_RegionRef mpi_region(const FunctionInfo& function) { return regions_({function.name, true, function.role}); }
  OTF2_RegionRef own_region(const std::string& name) { return regions_({name, false, Role::kOther}); }
  OTF2_ParameterRef parameter(const std::string& name) { return parameters_(name); }
  OTF2_CommRef communicator(const CommunicatorNote& note) { return communicators_({note.id, note.members, note.name}); }
  // A window is known by its communicator and the number of the collective call that made it.
  OTF2_RmaWinRef window(OTF2_CommRef communicator, uint64_t call) { return windows_({communicator, call}); }
  void add_location(const Location& location) { locations_.push_back(location); }
  [[nodiscard]] const std::vector<Location>& locations() const { return locations_; }
  void cover(uint64_t time) {
    first_time_ = std::min(first_time_, time);
    last_time_ = std::max(last_time_, time);
  }
  [[nodiscard]] uint64_t first_time() const { return std::min(first_time_, last_time_); }
  [[nodiscard]] uint64_t last_time() const { return last_time_; }

  void write(OTF2_GlobalDefWriter* writer, const Job& job);

 private:
  OTF2_StringRef text(const std::string& text);
  void write_system(const Job& job);
  void write_regions();
  void write_communicators(const Job& job);

  OTF2_GlobalDefWriter* writer_ = nullptr;
  size_t strings_written_ = 0;
  Numbering<std::string> strings_;
  Numbering<std::tuple<std::string, bool, Role>> regions_;
  Numbering<std::string> parameters_;
  Numbering<std::tuple<uint64_t, std::string, std::string>> communicators_;
  Numbering<std::pair<OTF2_CommRef, uint64_t>> windows_;
  std::vector<Location> locations_;
  uint64_t first_time_ = UINT64_MAX;
  uint64_t last_time_ = 0;
};

}  // namespace mpitune
