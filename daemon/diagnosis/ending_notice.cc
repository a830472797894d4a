#include "daemon/diagnosis/ending_notice.h"

#include "common/files.h"
#include "daemon/diagnosis/ending.h"
#include "platform/host.h"
#include "tracing/journal/output_folder.h"

namespace mpitune {
namespace {

std::string notice_path(const std::string& folder) { return OutputFolder::exchange_path_in(folder, "for-run"); }

std::string run_host() { return value_of(current_environment(), kRunHostVariable); }

}  // namespace

bool is_under_run() { return !run_host().empty(); }

bool run_will_read(const std::string& folder) {
  return is_under_run() && (run_host() == host_name({}) || !is_on_local_file_system(folder));
}

void print_or_leave_for_run(const Findings& examined, const std::string& folder) {
  for (const Finding& finding : examined) {
    // Whoever has cancelled or aborted a job knows it, so only `mpitune run` prints such a note. It is left in any
    // folder, since one that looks local may still be shared, as between containers.
    const bool is_note = finding.severity == Severity::kNote;
    const bool is_for_run = finding.subject == kEndingSubject && (is_note || run_will_read(folder));
    if (!is_for_run) {
      print_finding(finding);
    } else if (is_under_run()) {
      replace_file(notice_path(folder), encode(finding));
    }
  }
}

Findings left_for_run(const std::string& folder) {
  const std::string path = notice_path(folder);
  const auto text = others_can_write(path) ? std::nullopt : read_file(path);
  return text ? Findings{decode<Finding>(*text)} : Findings();
}

}  // namespace mpitune
