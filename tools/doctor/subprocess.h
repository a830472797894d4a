// Runs a function in a process that can be killed. Only a process without other threads may start one.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/clock.h"
#include "common/fd.h"

namespace mpitune {

class Subprocess {
 public:
  struct Outcome {
    std::optional<std::string> answer;
    std::string problem;  // why there is none
    bool hung = false;
  };

  Subprocess(const std::function<std::string()>& work, double seconds);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess() { end(); }

  // Waits for what is left of its time.
  Outcome finish();

 private:
  int end();

  double seconds_;
  double started_ = now_seconds();
  Fd answer_;
  pid_t pid_ = -1;
};

}  // namespace mpitune
