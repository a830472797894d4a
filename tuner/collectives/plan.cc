#include "tuner/collectives/plan.h"

#include "common/text.h"

namespace mpitune {

StoredChoice StoredChoice::of(const CallClass& calls, const AlgorithmChoice& choice) {
  return {std::string(name_of(calls.function)), calls.is_inexact, calls.up_to, std::string(name_of(choice.algorithm)),
          choice.gain};
}

bool StoredChoice::is_for(const CallClass& calls) const {
  return up_to == calls.up_to && inexact == calls.is_inexact && function == name_of(calls.function);
}

void PlacementChoices::put(const StoredChoice& choice) {
  std::erase_if(choices, [&](const StoredChoice& old) {
    return old.function == choice.function && old.inexact == choice.inexact && old.up_to == choice.up_to;
  });
  choices.push_back(choice);
}

std::optional<int> number_of_value(std::string_view description, std::string_view value) {
  const Strings lines = split(description, "\n");
  for (size_t line = 1; line < lines.size(); ++line) {
    const Strings words = split(lines[line], " ");
    if (words.size() < 2 || words[1] != "-" || (line == 1 && words[0] != "auto")) break;
    if (words[0] == value) return static_cast<int>(line) - 1;
  }
  return std::nullopt;
}

std::optional<AlgorithmChoice> CollectivePlan::choice_for(const std::string& placement, const CallClass& calls) const {
  for (const PlacementChoices& group : cached) {
    if (group.placement != placement) continue;
    for (const StoredChoice& choice : group.choices) {
      const auto algorithm = choice.is_for(calls) ? enum_named<Algorithm>(choice.algorithm) : std::nullopt;
      if (algorithm) return AlgorithmChoice{*algorithm, std::max(choice.gain, 1.0)};
    }
  }
  return std::nullopt;
}

bool CollectivePlan::may_have_winner(int ranks, const CallClass& calls) const {
  const auto is_winner = [&](const StoredChoice& choice) {
    return choice.is_for(calls) && choice.algorithm != name_of(Algorithm::kDefault);
  };
  return std::any_of(cached.begin(), cached.end(), [&](const PlacementChoices& group) {
    return group.ranks == ranks && std::any_of(group.choices.begin(), group.choices.end(), is_winner);
  });
}

}  // namespace mpitune
