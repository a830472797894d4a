// Chooses the algorithm for one class of calls on one communicator, from the times of the program's own calls. Each
// rank has a copy and gives it the same figures, so all ranks take the same steps. It allocates nothing.
//
//   rest --> time the incumbent --> time a challenger --> judge --> rest
//                   ^-------------- another round ---------'
//
// While another algorithm is the incumbent, the MPI's default challenges it after every rest.
#pragma once

#include <optional>

#include "tuner/collectives/algorithms.h"

namespace mpitune {

constexpr size_t kMostTimedCalls = 16;

// The next calls of the class.
struct Stretch {
  Algorithm algorithm = Algorithm::kDefault;
  uint64_t calls = 0;
  bool is_timed = false;
};

// Of a timed stretch, in seconds. A call's time is its mean over the ranks. `mean` includes the wait for the slowest
// rank after the last call.
struct Timing {
  double least = 0;
  double mean = 0;
  double bytes = 0;     // the mean of the calls
  double overhead = 0;  // spent on agreeing and preparing since the last Timing
};

struct AlgorithmChoice {
  Algorithm algorithm = Algorithm::kDefault;
  double gain = 1;  // how many times as fast as the default
};

class Selection {
 public:
  static constexpr double kMargin = 1.15;          // by which a challenger must win
  static constexpr double kWorthwhileTime = 0.1;   // a class that has taken less is left alone
  static constexpr double kShareOfTime = 0.01;     // exploring may cost this much of the class's time,
  static constexpr double kShareOfSavings = 0.05;  // and this much of what tuning has saved

  // Without `is_thrifty` it tries every alternative at once, whatever that costs.
  Selection(const CallClass& calls, const Alternatives& alternatives, const std::optional<AlgorithmChoice>& cached,
            bool is_thrifty = true);

  [[nodiscard]] const Stretch& stretch() const { return stretch_; }
  // After the stretch's last call. `timing` is ignored unless it was timed.
  void advance(const Timing& timing);
  // In place of a stretch for which some rank lacks the resources. The default then stays for good.
  void give_up();

  [[nodiscard]] const AlgorithmChoice& choice() const { return choice_; }
  // How many contests have ended. The choice changes only then.
  [[nodiscard]] int verdicts() const { return verdicts_; }
  [[nodiscard]] bool has_tried_all() const { return next_cycle_ != 0 || stretch_.calls == UINT64_MAX; }
  // The default's latest mean time; 0 if it has not been timed.
  [[nodiscard]] double default_seconds() const { return default_seconds_; }

 private:
  enum class Stage : uint8_t { kRest, kIncumbent, kChallenger };
  static constexpr size_t kMostRounds = 10;

  struct Round {
    float incumbent_least, incumbent_mean, challenger_least, challenger_mean;
  };

  void account(const Timing& timing);
  void after_incumbent();
  bool pick_challenger();
  void judge_alternative();
  void judge_default();
  void conclude();
  void rest();
  void time(Stage stage);

  Alternatives alternatives_;
  uint32_t weight_;
  bool is_thrifty_;
  bool has_free_try_;  // the first challenger of an unknown class needs no credit
  Stage stage_ = Stage::kRest;
  Stretch stretch_;
  AlgorithmChoice choice_;
  std::optional<Algorithm> challenger_;
  size_t next_alternative_ = 0;
  uint64_t next_cycle_ = 0;  // the call from which the alternatives are tried again
  int verdicts_ = 0;
  Timing incumbent_;
  std::array<Round, kMostRounds> rounds_{};
  size_t round_count_ = 0;
  uint64_t calls_ = 0;
  uint64_t calls_accounted_ = 0;
  double seconds_ = 0;
  double credit_ = 0;
  double default_seconds_ = 0;
};

}  // namespace mpitune
