// Questions to a job's hosts, and their answers, as files in the output folder. Any call may hang with the file system.
#pragma once

#include <functional>

#include "common/exchange/items.h"
#include "common/text.h"

namespace mpitune {

// It holds a token, and daemons answer under the prefix for that token: the root of a tree as kWholeJob, and others by
// the names of their journals.
constexpr const char* kStatusQuestion = "status";
constexpr const char* kWholeJob = "all";
inline std::string status_answer_prefix(const std::string& token) { return "status-" + token + "-"; }
// "" if nobody asks.
std::string read_status_token(const std::string& folder);

// Given a path that leads to the very file that would be read.
using Believes = std::function<bool(const std::string& path)>;
// In a folder that other users can write, they could otherwise end the job.
bool is_own_file(const std::string& path);
// Empty if it is missing or not believed.
std::string read_believed(const std::string& path, const Believes& believes = is_own_file);

// Each host answers in a file named `prefix` and its own name. Those that do not in time are listed as silent.
Answers await_views(const std::string& folder, const std::string& prefix, Strings hosts, double seconds,
                    const Believes& believes = is_own_file);

}  // namespace mpitune
