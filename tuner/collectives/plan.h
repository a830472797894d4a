// The choices of collective algorithms that the cache keeps, and what rank 0 tells the others during MPI_Init.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/fields.h"
#include "tuner/collectives/selection.h"

namespace mpitune {

// The names are text, so that a choice which this release does not know is only ignored.
struct StoredChoice {
  std::string function;
  bool inexact = false;
  uint64_t up_to = 0;
  std::string algorithm;
  double gain = 1;
  MPITUNE_FIELDS(function, inexact, up_to, algorithm, gain)

  static StoredChoice of(const CallClass& calls, const AlgorithmChoice& choice);
  [[nodiscard]] bool is_for(const CallClass& calls) const;
};

// For the communicators whose ranks are placed alike.
struct PlacementChoices {
  std::string placement;  // its signature
  int ranks = 0;
  int hosts = 0;
  std::vector<StoredChoice> choices;
  MPITUNE_FIELDS(placement, ranks, hosts, choices)

  // Replaces any choice for the same class.
  void put(const StoredChoice& choice);
};

constexpr size_t kMostPlacementsKept = 32;

enum class PlanMode {
  kTune,
  kSweep,   // measures every class during MPI_Init, for `mpitune tune --collectives`
  kRotate,  // runs the alternatives in turn, for tests of their results
};
MPITUNE_ENUM_NAMES(PlanMode, "tune", "sweep", "rotate")
// Rank 0 takes the mode from this variable.
constexpr const char* kPlanModeVariable = "_MPITUNE_COLLECTIVES_MODE";

// How to make the MPI run one of its own algorithms, through MPI_T. Both variables are global to the process.
struct OwnAlgorithm {
  TunedFunction function = TunedFunction::kBarrier;
  Algorithm algorithm = Algorithm::kDefault;
  std::string variable;
  std::string value;            // a name that the variable's description lists
  std::string device_variable;  // it must be 0 meanwhile
  MPITUNE_FIELDS(function, algorithm, variable, value, device_variable)
};
// The number of a value, which differs between releases. A description lists them in order after its first line, as
// "name - meaning" and beginning with "auto". Nothing if it does not.
std::optional<int> number_of_value(std::string_view description, std::string_view value);

struct CollectivePlan {
  PlanMode mode = PlanMode::kTune;
  std::vector<TunedFunction> left_alone;  // the user has chosen their algorithms
  std::vector<PlacementChoices> cached;
  std::vector<OwnAlgorithm> own;
  MPITUNE_FIELDS(mode, left_alone, cached, own)

  // Neither allocates.
  [[nodiscard]] std::optional<AlgorithmChoice> choice_for(const std::string& placement, const CallClass& calls) const;
  // Whether another algorithm than the default is cached for some communicator of this size.
  [[nodiscard]] bool may_have_winner(int ranks, const CallClass& calls) const;
};

// A row of the table that `mpitune tune --collectives` prints.
struct SweptClass {
  StoredChoice choice;
  double default_us = 0;
  MPITUNE_FIELDS(choice, default_us)
};

}  // namespace mpitune
