// Runs something that may hang or crash in a process that can be killed: one request, and one answer.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "common/channel.h"
#include "common/clock.h"
#include "common/json.h"
#include "common/process.h"

namespace mpitune {

// The caller's side. It executes a program and does not fork, so the caller may have threads. As with any Child, the
// process and its process group do not outlive this object.
class Subprocess {
 public:
  struct Outcome {  // NOLINT(bugprone-exception-escape): a false report about nlohmann::json's members
    std::optional<Json> answer;
    std::string problem;  // why there is no answer: the error that it threw, how it ended, or the time limit
    bool hung = false;
  };

  // Starts `command`, whose program must call answer_request. `argument` must be small enough for a socket's buffer.
  // It throws if the program cannot be started.
  Subprocess(Command command, std::string_view request, const Json& argument);

  // Waits for the answer until `seconds` after the start, and then kills the process. Call it once.
  Outcome finish(double seconds);

 private:
  Channel channel_;
  std::optional<Child> process_;
  double started_ = now_seconds();
};

// By the name of the request. Each takes its argument, and returns the answer or throws.
using RequestHandlers = std::map<std::string, std::function<Json(const Json& argument)>>;

// The subprocess's side: reads the request, and sends back its handler's answer or error. Returns an exit status.
int answer_request(Channel caller, const RequestHandlers& handlers);

}  // namespace mpitune
