// The OTF2 references that one rank's events use. Each is asked of the shared definitions once, which takes a lock, and
// is then found without one.
#pragma once

#include <unordered_map>
#include <vector>

#include "tracing/events/events.h"
#include "tracing/otf2/definitions.h"

namespace mpitune {

class RankReferences {
 public:
  explicit RankReferences(Definitions& definitions) : definitions_(definitions) {}

  OTF2_RegionRef region(const events::Function& function) {
    return cached(regions_, function.index, [&] { return definitions_.mpi_region(*function.info); });
  }
  OTF2_ParameterRef polls_parameter(const events::Function& function) {
    return cached(polls_, function.index, [&] {
      return definitions_.parameter("more calls of " + function.info->name + " that found nothing",
                                    OTF2_PARAMETER_TYPE_UINT64);
    });
  }
  OTF2_SourceCodeLocationRef source(const CallSites::Source& source) {
    return cached(sources_, source.index, [&] { return definitions_.source(source.frame); });
  }
  OTF2_RmaWinRef window(const events::Window* window) {
    return cached(windows_, window->index, [&] {
      return definitions_.window(communicator(window->communicator), window->number, window->has_creation);
    });
  }
  // A rank uses few of a large job's communicators, hence a map.
  OTF2_CommRef communicator(const events::Communicator* communicator) {
    if (communicator != last_communicator_) {
      const auto [known, is_new] = communicators_.try_emplace(communicator->index);
      if (is_new) known->second = definitions_.communicator(communicator->index);
      last_communicator_ = communicator;
      last_reference_ = known->second;
    }
    return last_reference_;
  }

 private:
  template <class Define>
  static uint32_t cached(std::vector<uint32_t>& table, size_t index, Define define) {
    if (index >= table.size()) table.resize(index + 1, OTF2_UNDEFINED_UINT32);
    if (table[index] == OTF2_UNDEFINED_UINT32) table[index] = define();
    return table[index];
  }

  Definitions& definitions_;
  std::vector<uint32_t> regions_;
  std::vector<uint32_t> polls_;
  std::vector<uint32_t> sources_;
  std::vector<uint32_t> windows_;
  std::unordered_map<uint32_t, OTF2_CommRef> communicators_;
  const events::Communicator* last_communicator_ = nullptr;
  OTF2_CommRef last_reference_ = 0;
};

}  // namespace mpitune
