// Questions to a job's hosts, and their answers, as files in the output folder.
#pragma once

#include <functional>

#include "daemon/diagnosis/job_view.h"

namespace mpitune {

// It holds a token, and each host answers under the prefix for that token.
constexpr const char* kStatusQuestion = "status";
inline std::string status_answer_prefix(const std::string& token) { return "status-" + token + "-"; }

// Given a path that leads to the very file that would be read.
using Believes = std::function<bool(const std::string& path)>;
// In a folder that other users can write, they could otherwise end the job.
bool is_own_file(const std::string& path);
// Empty if it is missing or not believed.
std::string read_believed(const std::string& path, const Believes& believes = is_own_file);

// Each host answers in a file named `prefix` and its own name. Those that do so in time are taken out of `hosts`.
std::vector<JobView> await_views(const std::string& folder, const std::string& prefix, Strings& hosts, double seconds,
                                 const Believes& believes = is_own_file);

}  // namespace mpitune
