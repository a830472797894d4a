// The definitions that one rank's records refer to, kept at hand.
#pragma once

#include "tracing/analysis/places.h"
#include "tracing/otf2/definitions.h"

namespace mpitune {

class RankReferences {
 public:
  struct Function {
    const FunctionInfo* info = nullptr;
    OTF2_RegionRef region = 0;
    std::string_view name;  // without "MPI_" and "_c"
    std::optional<OTF2_CollectiveOp> operation;
    bool blocks = true;  // of a collective
  };
  struct Communicator {
    OTF2_CommRef reference = OTF2_UNDEFINED_COMM;
    const CommunicatorTable::View* view = nullptr;
    const CommunicatorTable::Entry* entry = nullptr;
  };

  RankReferences(Definitions& definitions, const CommunicatorTable& table, const SourcePlaces& places,
                 const Job::Rank& rank)
      : definitions_(definitions),
        table_(table),
        places_(places),
        rank_(rank),
        views_(table.of_rank(rank.note->rank)),
        functions_(rank.journal->host().functions.size()) {}

  [[nodiscard]] Definitions& definitions() const { return definitions_; }
  [[nodiscard]] const CommunicatorTable::Views& views() const { return views_; }
  const Function& function(uint16_t number) {
    if (functions_[number].info == nullptr) [[unlikely]]
      define_function(number);
    return functions_[number];
  }
  // Null if the trace cannot show it.
  const Communicator* communicator(uint32_t number);
  // OTF2_UNDEFINED_SOURCE_CODE_LOCATION if it is not known.
  OTF2_SourceCodeLocationRef source(uint64_t return_address);

 private:
  void define_function(uint16_t number);

  Definitions& definitions_;
  const CommunicatorTable& table_;
  const SourcePlaces& places_;
  const Job::Rank& rank_;
  const CommunicatorTable::Views& views_;
  std::vector<Function> functions_;
  std::unordered_map<uint32_t, Communicator> communicators_;
  std::unordered_map<uint64_t, OTF2_SourceCodeLocationRef> sources_;
};

}  // namespace mpitune
